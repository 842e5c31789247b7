# One fit, and R's usual ways of looking at it.

lassoband <- function(formula, data, ..., method = NULL, read = list(),
                      progress = interactive(), url = NULL, key = NULL) {
  service <- connect(url, key)
  model <- read_formula(formula, as.data.frame(data), list(...))
  dataset <- upload(service, model$frame, read)
  on.exit(discard(service, dataset))
  request <- as_request(model$fields, method)
  request$data <- list(dataset = dataset, response = model$response)
  job <- run_job(service, "/v1/intervals", request, progress)

  # The one method's answers stand beside those of the whole result.
  own <- lapply(job$result$results, function(x) if (is.data.frame(x)) as.list(x) else x[[1]])
  fit <- c(job$result[setdiff(names(job$result), c("results", names(own)))], own, job = job$id)
  fit$notes <- unique(unlist(c(job$result$notes, own$notes)))
  if (!is.na(own$warning)) warning(own$warning, call. = FALSE)
  structure(fit, class = "lassoband")
}

signals <- function(x) {
  if (is.data.frame(x$signals)) return(x$signals)
  data.frame(lead = character(), columns = I(list()), probability = numeric())
}

as.data.frame.lassoband <- function(x, ...) x$coefficients

coef.lassoband <- function(object, ...) {
  stats::setNames(as.numeric(object$coefficients$estimate), object$coefficients$name)
}

confint.lassoband <- function(object, parm, level = object$level, ...) {
  if (!isTRUE(all.equal(level, object$level))) {
    fail("These intervals have the level ", object$level, ". Fit again with level = ", level, ".")
  }
  table <- object$coefficients
  bounds <- cbind(as.numeric(table$lower), as.numeric(table$upper))
  dimnames(bounds) <- list(table$name, paste(signif(50 + c(-50, 50) * level, 6), "%"))
  if (missing(parm)) bounds else bounds[parm, , drop = FALSE]
}

summary.lassoband <- function(object, top = 20, ...) {
  structure(list(fit = object, coefficients = leading(object, top)), class = "summary.lassoband")
}

print.lassoband <- function(x, top = 10, ...) {
  print_main(x, leading(x, top))
  if (length(x$notes)) cat("\nsummary() shows the notes on how the data were read and fitted.\n")
  invisible(x)
}

print.summary.lassoband <- function(x, ...) {
  print_main(x$fit, x$coefficients)
  for (part in c("signals", "groups", "contrasts", "means")) {
    if (is.data.frame(x$fit[[part]])) print_table(x$fit[[part]], paste0("The ", part, ":"))
  }
  say(sprintf("Note: %s", x$fit$notes))
  say(x$fit$methods_paragraph)
  invisible(x)
}

plot.lassoband <- function(x, top = 20, xlab = NULL, ...) {
  rows <- leading(x, top)
  is_ratio <- x$model != "linear"
  values <- data.matrix(rows[if (is_ratio) RATIO else EFFECT])
  none <- as.numeric(is_ratio)
  scale <- SCALES[[if (isTRUE(x$outcome$is_matched)) "logistic" else x$model]]
  if (is.null(xlab)) xlab <- sprintf("%s, with %g%% interval", scale, 100 * x$level)
  margins <- graphics::par("mai")
  margins[2] <- max(graphics::strwidth(rows$name, "inches")) + 0.4
  before <- graphics::par(mai = margins)
  on.exit(graphics::par(before))
  at <- rev(seq_len(nrow(rows)))
  graphics::plot(
    values[, 1], at,
    xlim = range(values[!is_ratio | values > 0], none, finite = TRUE), ylim = c(0.5, max(at) + 0.5),
    log = if (is_ratio) "x" else "", xlab = xlab, ylab = "", yaxt = "n", pch = 19, ...
  )
  graphics::segments(values[, 2], at, values[, 3])
  graphics::abline(v = none, lty = 2)
  graphics::axis(2, at, rows$name, las = 1)
  invisible(rows)
}

EFFECT <- c("estimate", "lower", "upper")
RATIO <- c("ratio", "ratio_lower", "ratio_upper")
SCALES <- c(linear = "Coefficient", logistic = "Odds ratio", poisson = "Rate ratio", cox = "Hazard ratio")

# The clearest coefficients: by p-value, or for a method without p-values by selection.
leading <- function(fit, top) {
  table <- fit$coefficients
  inclusion <- as.numeric(table$inclusion_probability)
  utils::head(table[order(table$p_value, -inclusion, !table$selected), ], top)
}

print_main <- function(fit, rows) {
  cat(sprintf(
    "%s, %s model of %s: n = %d, p = %d, %g%% intervals\n",
    fit$method, fit$model, fit$response, fit$n, fit$p, 100 * fit$level
  ))
  say(fit$found$text)
  say(sprintf("Warning: %s", stats::na.omit(fit$warning)))
  print_table(rows, sprintf("%d of %d coefficients:", nrow(rows), nrow(fit$coefficients)))
}

# The main columns that hold anything. Where every row has a ratio, it stands for the estimate.
print_table <- function(table, title) {
  effect <- if (length(table[["ratio"]]) && !anyNA(table$ratio)) RATIO else EFFECT
  main <- c("response", "name", "columns", "probability", effect, "p_value", "p_adjusted")
  if (any(table$status != "ok")) main <- c(main, "status")
  shown <- Filter(function(column) !all(is.na(column)), table[intersect(main, names(table))])
  for (name in intersect(c("p_value", "p_adjusted"), names(shown))) {
    shown[[name]] <- vapply(shown[[name]], format.pval, "", digits = 2)
  }
  cat("\n", title, "\n", sep = "")
  print(shown, digits = 3, row.names = FALSE)
}

say <- function(sentences) {
  if (length(sentences)) writeLines(c("", strwrap(sentences, exdent = 2)))
}
