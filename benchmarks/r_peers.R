# Reads the samples that r_peers.py wrote, and prints a line of JSON for each.

peers <- list(
  hdm = function(X, y, scored) {
    list(bounds = c(confint(hdm::rlassoEffect(X[, -scored], y, X[, scored]))))
  },
  hdm_instruments = function(X, y, scored) {  # the treatment is scored first, then the instruments
    z <- X[, scored[-1], drop = FALSE]
    fit <- hdm::rlassoIV(X[, -scored], X[, scored[1]], y, z, select.Z = ncol(z) > 1)
    list(estimate = unname(c(fit$coefficients, NA)[1]), std_error = unname(fit$se))
  },
  hdm_logistic = function(X, y, scored) {
    list(bounds = unname(confint(hdm::rlassologitEffects(X, y, index = scored))))
  },
  susie = function(X, y, scored) {
    list(sets = unname(lapply(susieR::susie(X, y)$sets$cs, I)))
  },
  susie_many = function(X, y, scored) {
    list(sets = unname(lapply(susieR::susie(X, y, L = length(scored) + 10)$sets$cs, I)))
  }
)

arguments <- commandArgs(trailingOnly = TRUE)
if (startsWith(arguments[1], "hdm")) invisible(loadNamespace("hdm"))  # so that it is not timed
samples <- file(arguments[2], "rb")
read <- function(count) readBin(samples, "double", count, endian = "little")
while (length(sizes <- read(3))) {
  scored <- read(sizes[3])
  y <- read(sizes[1])
  X <- matrix(read(sizes[1] * sizes[2]), sizes[1], dimnames = list(NULL, paste0("x", 1:sizes[2])))
  time <- system.time(found <- suppressWarnings(suppressMessages(peers[[arguments[1]]](X, y, scored))))
  found$seconds <- time[["user.self"]] + time[["sys.self"]]
  cat(jsonlite::toJSON(found, auto_unbox = TRUE, digits = 10), "\n")
}
