# The R package against lm, glm and a real service. `test_r.py` runs it.
library(lassoband)

same <- function(found, expected, tolerance = 1e-8) {
  stopifnot(all.equal(unname(found), unname(expected), tolerance = tolerance))
}
refusal <- function(call) tryCatch(call, lassoband_error = conditionMessage)

set.seed(1)
d <- data.frame(x = rnorm(120), age = runif(120, 20, 80), w = runif(120, 1, 2))
d$site <- factor(rep(c("Z\u00fcrich", "Bern"), 60), c("Z\u00fcrich", "Bern"))
d$y <- d$x + rnorm(120)
classical <- list(name = "desparsified", robust = FALSE)

seen <- NULL
formula <- y ~ . - w - age + log(age) + x:site
fit <- lassoband(formula, d, method = classical, level = 0.9, progress = function(f) seen <<- f)
stopifnot(identical(names(coef(fit)), c("x", "site[Bern]", "log(age)", "x:site[Bern]")), seen == 1)
same(coef(fit), coef(lm(formula, d))[-1])
same(confint(fit), confint(lm(formula, d), level = 0.9)[-1, ])
stopifnot(identical(colnames(confint(fit, "x")), c("5 %", "95 %")), nrow(signals(fit)) == 0)
same(coef(lassoband(y ~ x + age, d, weights = "w")), coef(lm(y ~ x + age, d, weights = w))[-1])
same(coef(lassoband(y ~ ., d, weights = d$w)), coef(lm(y ~ . - w, d, weights = w))[-1])

d$count <- rpois(120, d$age * exp(d$x / 2 - 2))
rates <- lassoband(count ~ x + offset(log(age)), d, model = "poisson", groups = list(one = "x"))
same(coef(rates), coef(glm(count ~ x + offset(log(age)), poisson, d))[-1], 1e-6)
stopifnot(any(grepl("ratio_lower", capture.output(summary(rates)))))
pdf(NULL)
stopifnot(plot(rates)$name == "x")

if (requireNamespace("survival", quietly = TRUE)) {
  d$cens <- rep(c(1, 1, 0), 40)
  formula <- survival::Surv(exp(-y), cens) ~ x + age
  same(coef(lassoband(formula, d)), coef(survival::coxph(formula, d)), 1e-5)
}

scan <- lassoband_scan(d[c("x", "age", "y", "w")], c("y", "w"), keep_below = 1)
stopifnot(nrow(as.data.frame(scan)) == 4, scan$pairs$name[1] == "x", signals(scan)$response == "y")
empty <- lassoband_scan(d[c("x", "age")], d["w"], keep_below = 1e-9)
stopifnot(nrow(as.data.frame(empty)) == 0, any(grepl("0 pass", capture.output(empty))))

d$x[3] <- NA
stopifnot(
  grepl("drop_rows", refusal(lassoband(y ~ x + age, d))),
  lassoband(y ~ x + age, d, missing = "drop_rows")$n == 119,
  grepl("no column 'agee'", refusal(lassoband(y ~ age, d, adjust_for = "agee"))),
  grepl("Fit again", refusal(confint(fit, level = 0.5))),
  grepl("main effects", refusal(lassoband(y ~ x:age, d)))
)

# Leaving a call, as an interrupt does, cancels its job.
endless <- list(name = "bayesian_lasso", selection = FALSE, draws = 1000000L)
wide <- data.frame(y = rnorm(150), matrix(rnorm(150 * 200), 150))
leave <- function(fraction) stop("left")
try(lassoband(y ~ ., wide, method = endless, targets = "X1", title = "left in R", progress = leave))
