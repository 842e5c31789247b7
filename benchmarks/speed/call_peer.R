# Time an R peer: `Rscript call_peer.R TASK FILE`, with y in the file's first column.

arguments <- commandArgs(trailingOnly = TRUE)
task <- arguments[1]
package <- if (startsWith(task, "hdi")) "hdi" else if (task == "monomvn") "monomvn" else "glmnet"
if (!suppressMessages(requireNamespace(package, quietly = TRUE))) quit(status = 3)
data <- as.matrix(read.csv(arguments[2], header = FALSE))
y <- data[, 1]
X <- data[, -1]
n <- nrow(X)
p <- ncol(X)
set.seed(1)

cpu_seconds <- function(work) sum(system.time(work)[1:2])

# hdi's own steps for a sample of columns, scaled up to all p. Its other work is not counted.
hdi_sample <- function(count = 25) {
  X <- scale(X)
  columns <- sample(p, count)
  folds <- sample(rep_len(1:10, n))
  p / count * cpu_seconds({
    paths <- lapply(columns, function(j) glmnet::glmnet(X[, -j], X[, j])$lambda)
    penalties <- rev(quantile(unlist(paths), seq(0, 1, length.out = 100)))
    for (j in columns) {
      hdi:::cv.nodewise.totalerr(j, 10, folds, X, penalties)
      hdi:::score.getZforlambda.unitfunction(j, X, penalties[50])
    }
  })
}

# The recipe of docs/methods/adaptive.md. glmnet needs two columns, and scales weights to a mean of 1.
adaptive <- function(draw_noise) {
  X <- scale(X) * sqrt(n / (n - 1))
  y <- y - mean(y)
  folds <- sample(rep_len(1:10, n))
  tune <- function(X, weights) {
    fit <- glmnet::cv.glmnet(X, y, foldid = folds, penalty.factor = weights, standardize = FALSE)
    fit$lambda.1se / mean(weights)
  }
  lasso <- function(X, y, penalty, weights = rep(1, ncol(X))) {
    fit <- glmnet::glmnet(
      X, y, lambda = penalty * mean(weights), penalty.factor = weights, standardize = FALSE
    )
    as.numeric(fit$beta)
  }
  two_stages <- function(y) {
    b <- lasso(X, y, first_penalty)
    kept <- b != 0
    if (sum(kept) > 1) b[kept] <- lasso(X[, kept], y, second_penalty, 1 / abs(b[kept]))
    b
  }
  first_penalty <- tune(X, rep(1, p))
  b <- lasso(X, y, first_penalty)
  second_penalty <- if (sum(b != 0) > 1) tune(X[, b != 0], 1 / abs(b[b != 0])) else 0
  beta <- two_stages(y)
  fitted <- drop(X %*% beta)
  draws <- replicate(1000, two_stages(fitted + draw_noise(y - fitted)))
  2 * beta - t(apply(draws, 1, quantile, c(0.975, 0.025)))
}

seconds <- switch(task,
  hdi = cpu_seconds(confint(hdi::lasso.proj(X, y, suppress.grouptesting = TRUE))),
  hdi_binomial = cpu_seconds(
    confint(hdi::lasso.proj(X, y, family = "binomial", suppress.grouptesting = TRUE))
  ),
  hdi_sample = hdi_sample(),
  hdi_ridge = cpu_seconds(confint(hdi::ridge.proj(X, y))),
  hdi_ridge_bare = cpu_seconds(confint(hdi::ridge.proj(X, y, suppress.grouptesting = TRUE))),
  hdi_split = cpu_seconds(hdi::multi.split(X, y)),
  monomvn = cpu_seconds(monomvn::blasso(X, y, verb = 0)),
  adaptive_residual = cpu_seconds(adaptive(function(e) sample(e, replace = TRUE))),
  adaptive_perturbation = cpu_seconds(adaptive(function(e) 4 * (rbeta(n, 0.5, 1.5) - 0.25) * e))
)
cat("\n", seconds, "R", package, packageDescription(package)$Version, "\n")
