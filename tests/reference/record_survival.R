# Draws start-stop rows in strata, and records what R's survival gives on them.
# Run it in this folder: `Rscript record_survival.R`.

library(survival)

set.seed(1)
n <- 400
d <- data.frame(a = round(rnorm(n), 2), b = rbinom(n, 1, 0.4), person = 1:n)
d$centre <- sample(4, n, TRUE)
d$sex <- sample(2, n, TRUE)
d$w <- round(runif(n, 0.5, 2), 2)
d$start <- sample(0:9, n, TRUE)
# The effect of b fades. Whole numbers tie many times with one another, and with entries.
d$stop <- d$start + ceiling(12 * rexp(n, exp(0.5 * d$a + 0.3 * d$centre - 0.5))^(1 + 0.7 * d$b))
d$event <- as.integer(d$stop < 30 & runif(n) < 0.85)
d$stop <- pmin(d$stop, 30)
d <- survSplit(Surv(start, stop, event) ~ ., d, cut = c(6, 14))
d$dose <- round(rnorm(nrow(d)) + d$start / 10 + 0.3 * d$event, 2)
d$set <- ave(d$event, d$event, FUN = function(rows) rep_len(1:100, length(rows)))
d$case <- as.integer(d$event & !duplicated(d[c("set", "event")]))
write.csv(d, "survival.csv", row.names = FALSE, quote = FALSE)

figures <- function(fit, ...) {
  trend <- tryCatch(unname(cox.zph(fit)$table[1:3, "p"]), error = function(error) NULL)
  list(
    request = list(...), estimate = unname(coef(fit)), std_error = unname(sqrt(diag(vcov(fit)))),
    hazards_p = trend
  )
}
exit <- Surv(stop, event) ~ a + b + dose
span <- Surv(start, stop, event) ~ a + b + dose
apart <- update(span, ~ . + strata(centre, sex))
both <- c("centre", "sex")
matched <- clogit(case ~ a + b + dose + strata(set), d)

jsonlite::write_json(list(
  source = sprintf("R survival %s, by record_survival.R", packageDescription("survival")$Version),
  fits = list(
    figures(coxph(exit, d), robust = FALSE),
    figures(coxph(update(exit, ~ . + strata(centre)), d), strata = "centre"),
    figures(coxph(span, d), entry = "start"),
    figures(coxph(apart, d), entry = "start", strata = both),
    figures(coxph(span, d, cluster = person), entry = "start", cluster = "person"),
    figures(
      coxph(apart, d, weights = w, cluster = person),
      entry = "start", strata = both, weights = "w", cluster = "person"
    )
  ),
  matched = figures(matched)[c("estimate", "std_error")]
), "survival.json", auto_unbox = TRUE, digits = I(10))
