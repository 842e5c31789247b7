# Reads the samples that r_peers.py wrote, and prints a line of JSON for each.

peers <- list(
  hdm = function(X, y, scored) {
    list(bounds = c(confint(hdm::rlassoEffect(X[, -scored], y, X[, scored]))))
  },
  hdm_logistic = function(X, y, scored) {
    list(bounds = unname(confint(hdm::rlassologitEffects(X, y, index = scored))))
  },
  susie = function(X, y, scored) {
    list(sets = unname(lapply(susieR::susie(X, y)$sets$cs, I)))
  }
)

arguments <- commandArgs(trailingOnly = TRUE)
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
