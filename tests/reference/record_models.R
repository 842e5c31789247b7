# Draws a small table, and records R's Firth and Cox fits of it.
# Run it in this folder: `Rscript record_models.R`.

suppressMessages({
  library(brglm2)
  library(survival)
})

set.seed(1)
n <- 160
site <- rep(1:20, each = 8)
d <- data.frame(a = round(rnorm(n), 2), b = round(5 * runif(n), 2), c = rbinom(n, 1, 0.3))
d$base <- round(rnorm(n, 0, 0.4), 2)
d$w <- round(rlnorm(n, 0, 0.5), 2)
d$site <- site
link <- 0.7 * d$a - 0.2 * d$b + 0.5 * d$c + d$base + rnorm(20, 0, 0.4)[site]
d$case <- rbinom(n, 1, plogis(link))
d$separated <- pmax(d$case, d$c)
d$time <- ceiling(pmin(8 * rexp(n, exp(link)), 15)) # whole numbers, so that many are tied
d$event <- as.integer(d$time < 15 & runif(n) < 0.8)
write.csv(d, "models.csv", row.names = FALSE, quote = FALSE)

figures <- function(fit) {
  columns <- c("a", "b", "c")
  list(estimate = unname(coef(fit)[columns]), std_error = unname(sqrt(diag(vcov(fit)))[columns]))
}
firth <- function(formula, weight = rep(1, n)) {
  environment(formula) <- environment()
  # brglm2 warns of weights that are not whole numbers.
  figures(suppressWarnings(glm(
    formula, binomial, d,
    weights = weight, method = "brglmFit", type = "AS_mean", epsilon = 1e-12, maxit = 500
  )))
}
plain <- Surv(time, event) ~ a + b + c
shifted <- Surv(time, event) ~ a + b + c + offset(base)

jsonlite::write_json(list(
  source = sprintf(
    "R brglm2 %s and survival %s, by record_models.R",
    packageDescription("brglm2")$Version, packageDescription("survival")$Version
  ),
  logistic = firth(case ~ a + b + c),
  logistic_offset = firth(case ~ a + b + c + offset(base)),
  logistic_separated = firth(separated ~ a + b + c),
  logistic_weights = firth(case ~ a + b + c, d$w / mean(d$w)),
  cox = figures(coxph(plain, d)),
  cox_offset = figures(coxph(shifted, d)),
  cox_robust = figures(coxph(plain, d, robust = TRUE)),
  cox_weights = figures(coxph(shifted, d, weights = w, robust = TRUE)),
  cox_cluster = figures(coxph(plain, d, weights = w, cluster = site))
), "models.json", auto_unbox = TRUE, digits = I(10))
