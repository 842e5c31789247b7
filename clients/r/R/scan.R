# Many responses against one X.

PAGE <- 100000L

lassoband_scan <- function(X, Y, ..., method = NULL, read = list(),
                           progress = interactive(), url = NULL, key = NULL) {
  service <- connect(url, key)
  X <- as.data.frame(X)
  model <- with_roles(X, X, list(...))
  request <- as_request(model$fields, method)
  request$data <- list(dataset = upload(service, model$frame, read))
  on.exit(discard(service, request$data$dataset))
  if (is.character(Y) && is.null(dim(Y))) {
    request$data$responses <- I(Y)
  } else {
    responses <- request$data$response_dataset <- upload(service, as.data.frame(Y), read)
    on.exit(discard(service, responses), add = TRUE)
  }
  job <- run_job(service, "/v1/scans", request, progress)

  offsets <- seq.int(0L, max(job$result$table$total - 1L, 0L), PAGE)
  pages <- lapply(offsets, function(offset) {
    page <- send(service, "GET", job$links$pairs, query = list(offset = offset, limit = PAGE))
    columns <- Filter(Negate(is.null), page$columns)
    list2DF(lapply(columns, function(column) if (length(column)) column else logical()))
  })
  scan <- c(job$result[names(job$result) != "table"], job = job$id)
  scan$pairs <- do.call(rbind, pages)
  structure(scan, class = "lassoband_scan")
}

as.data.frame.lassoband_scan <- function(x, ...) x$pairs

print.lassoband_scan <- function(x, top = 10, ...) {
  cat(sprintf("%s: %d responses, n = %d, p = %d\n", x$method, x$n_responses, x$n, x$p))
  cat(sprintf(
    "Signals: %d. Of %.0f tests of single predictors, %d pass a false discovery rate of %g.\n",
    nrow(signals(x)), x$n_tests, x$n_discoveries, 1 - x$level
  ))
  rows <- utils::head(x$pairs[!x$pairs$name %in% x$covariates, ], top)
  if (nrow(rows)) print_table(rows, sprintf("%d of %d kept pairs:", nrow(rows), nrow(x$pairs)))
  say(sprintf("Note: %s", unlist(x$notes)))
  invisible(x)
}
