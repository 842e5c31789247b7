# Draws two designs, and records what R's hdi and scalreg give on them.
# Run it in this folder: `Rscript record.R`. It takes about four minutes.

suppressMessages({
  library(glmnet)
  library(hdi)
})
versions <- sprintf(
  "R hdi %s, scalreg %s and glmnet %s, by record.R",
  packageDescription("hdi")$Version, packageDescription("scalreg")$Version,
  packageDescription("glmnet")$Version
)

record <- function(name, ...) {
  figures <- list(source = versions, ...)
  jsonlite::write_json(figures, paste0(name, ".json"), auto_unbox = TRUE, digits = I(9))
}

# AR(1) columns with a correlation of 0.5, in units that differ from column to column.
draw_design <- function(name, n, p, beta, draw_response) {
  X <- matrix(rnorm(n * p), n) %*% chol(toeplitz(0.5^(0:(p - 1))))
  y <- round(draw_response(drop(X[, seq_along(beta)] %*% beta)), 2)
  X <- round(sweep(X, 2, rep_len(c(1, 2, 5), p), "*"), 2)
  colnames(X) <- paste0("x", 1:p)
  write.csv(cbind(y, X), paste0(name, ".csv"), row.names = FALSE, quote = FALSE)
  list(X = X, y = y)
}

mean_square_one <- function(X) scale(X) * sqrt(nrow(X) / (nrow(X) - 1))

# The minimiser of |y - Xb|^2 / 2n + penalty |b|_1, solved far past glmnet's usual tolerance.
lasso <- function(X, y, penalty) {
  as.numeric(glmnet(X, y, lambda = penalty, standardize = FALSE, thresh = 1e-18)$beta)
}

nodewise_residuals <- function(X, penalty) {
  sapply(seq_len(ncol(X)), function(j) X[, j] - X[, -j] %*% lasso(X[, -j], X[, j], penalty))
}

figures_of <- function(fit) {
  bounds <- unname(confint(fit))
  lapply(
    list(
      estimate = fit$bhat, std_error = fit$se, lower = bounds[, 1], upper = bounds[, 2],
      p_value = fit$pval, p_holm = fit$pval.corr
    ),
    as.vector
  )
}

run_hdi <- function(data, seed, ...) {
  set.seed(seed)
  # hdi warns whenever sigma is given.
  fit <- suppressWarnings(lasso.proj(data$X, data$y, suppress.grouptesting = TRUE, ...))
  figures_of(fit)
}

set.seed(1)
linear <- draw_design("linear", 70, 100, c(1, -1, 0, 0, 0.5), function(mean) {
  3 + mean + rnorm(length(mean))
})
logistic <- draw_design("logistic", 150, 160, c(1.2, 0, 0, -1, 0, 0, 0.7), function(link) {
  rbinom(length(link), 1, plogis(link - 0.4))
})

# hdi scales columns to a standard deviation of 1, so the starting fit is restated on that scale.
with(linear, {
  n <- nrow(X)
  options <- list(penalty = 0.15, nodewise_penalty = 0.12, sigma = 1.1)
  start <- lasso(mean_square_one(X), y, options$penalty) * sqrt(n / (n - 1))
  Z <- nodewise_residuals(mean_square_one(X), options$nodewise_penalty)
  fixed <- function(robust) {
    run_hdi(linear, 1, betainit = start, sigma = options$sigma, Z = Z, robust = robust)
  }
  record(
    "desparsified_linear_fixed",
    options = options, names = colnames(X), classical = fixed(FALSE), robust = fixed(TRUE)
  )
})
record("desparsified_linear_default", runs = lapply(1:3, run_hdi, data = linear))

# scalreg stops once sigma moves by less than 1e-4. A response 1e5 times as large makes it converge.
record("scaled_lasso_linear", results = with(linear, lapply(c(0.2, 0.3, 0.4), function(lambda0) {
  fit <- scalreg(mean_square_one(X), 1e5 * (y - mean(y)), lambda0)
  list(lambda0 = lambda0, sigma = fit$hsigma / 1e5)
})), rules = with(linear, lapply(c(quantile = "quantile", universal = "universal"), function(rule) {
  scalreg(mean_square_one(X), 1e5 * (y - mean(y)), rule)$hsigma / 1e5
})))

# For a binomial response hdi always cross-validates a pilot fit, whose weights linearise the model.
# The seed fixes its folds, and the pilot is recorded so that a test can start from the same one.
with(logistic, {
  set.seed(1)
  pilot <- cv.glmnet(scale(X), y, family = "binomial", standardize = FALSE)
  coefficients <- as.numeric(coef(pilot, s = "lambda.min"))
  probability <- drop(predict(pilot, scale(X), s = "lambda.min", type = "response"))
  weighted <- scale(sqrt(probability * (1 - probability)) * scale(X), scale = FALSE)
  nodewise_penalty <- 0.02
  Z <- nodewise_residuals(weighted, nodewise_penalty)
  fixed <- function(robust) {
    run_hdi(logistic, 1, family = "binomial", betainit = coefficients[-1], Z = Z, robust = robust)
  }
  record(
    "desparsified_logistic_fixed",
    penalty = pilot$lambda.min, nodewise_penalty = nodewise_penalty, names = colnames(X),
    pilot = list(intercept = coefficients[1], coefficients = coefficients[-1]),
    classical = fixed(FALSE), robust = fixed(TRUE)
  )
})
record(
  "desparsified_logistic_default",
  runs = lapply(1:3, run_hdi, data = logistic, family = "binomial")
)

with(linear, {
  n <- nrow(X)
  options <- list(penalty = 0.15, sigma = 1.1, bias_bound = "published")
  start <- lasso(mean_square_one(X), y, options$penalty) * sqrt(n / (n - 1))
  ridge <- function(seed, ...) {
    set.seed(seed)
    figures_of(suppressWarnings(ridge.proj(X, y, suppress.grouptesting = TRUE, ...)))
  }
  record(
    "ridge_projection_linear",
    options = options, fixed = ridge(1, betainit = start, sigma = options$sigma),
    runs = lapply(1:3, ridge)
  )
})

# Two more signals give the splits more to agree on. A bound that is infinite is recorded as NA.
record("multi_split_linear", runs = lapply(1:8, function(seed) {
  set.seed(seed)
  y <- with(linear, y + 1.5 * (X[, "x10"] - X[, "x40"]))
  fit <- suppressWarnings(multi.split(linear$X, y, return.selmodels = TRUE))
  finite <- function(bounds) unname(ifelse(is.finite(bounds), bounds, NA))
  list(
    lower = finite(fit$lci), upper = finite(fit$uci), p_adjusted = unname(fit$pval.corr),
    share_selected = unname(colMeans(fit$sel.models))
  )
}))
