# Draws a table with many rows and clusters, and records R's robust errors for it.
# Run it in this folder: `Rscript record_survey.R`.

suppressMessages({
  library(sandwich)
  library(survey)
  library(survival)
})

set.seed(2)
n <- 2000
site <- rep(1:500, each = 4)
d <- data.frame(a = round(rnorm(n), 1), b = round(5 * runif(500), 1)[site], c = rbinom(n, 1, 0.4))
d$w <- round(runif(n, 0.5, 2), 1)
d$site <- site
link <- 0.4 * d$a - 0.2 * d$b + 0.5 * d$c + rnorm(500, 0, 0.4)[site]
d$linear <- round(link + rnorm(n) * (1 + d$c), 1)
d$logistic <- rbinom(n, 1, plogis(link))
d$poisson <- rpois(n, 2 * exp(link))
d$cox <- ceiling(pmin(20 * rexp(n, exp(link)), 50)) # whole numbers, so that many are tied
d$event <- as.integer(d$cox < 50 & runif(n) < 0.8)
write.csv(d, "survey.csv", row.names = FALSE, quote = FALSE)

figures <- function(fit, covariance = vcov(fit)) {
  columns <- c("a", "b", "c")
  list(estimate = unname(coef(fit)[columns]), std_error = unname(sqrt(diag(covariance))[columns]))
}
families <- list(linear = gaussian(), logistic = quasibinomial(), poisson = quasipoisson())
fits <- Map(function(model, family) {
  formula <- reformulate(c("a", "b", "c"), model)
  plain <- glm(formula, family, d)
  surveyed <- function(ids) figures(svyglm(formula, svydesign(ids, weights = ~w, data = d), family = family))
  list(
    robust = figures(plain, vcovHC(plain, "HC2")),
    cluster = figures(plain, vcovCL(plain, d$site, "HC1")),
    weights = surveyed(~1),
    both = surveyed(~site)
  )
}, names(families), families)
times <- Surv(cox, event) ~ a + b + c
fits$cox <- list(
  robust = figures(coxph(times, d, robust = TRUE)),
  cluster = figures(coxph(times, d, cluster = site)),
  weights = figures(coxph(times, d, weights = w, robust = TRUE)),
  both = figures(coxph(times, d, weights = w, cluster = site))
)
versions <- sapply(c("sandwich", "survey", "survival"), function(name) paste(name, packageDescription(name)$Version))
fits$source <- paste0("R ", paste(versions, collapse = ", "), ", by record_survey.R")
jsonlite::write_json(fits, "survey.json", auto_unbox = TRUE, digits = I(8))
