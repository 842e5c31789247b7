# Writes the R and SAS files of this folder. Needs the packages haven and bit64.
trial <- data.frame(
  y = c(1.5, -2.25, NA, 4, 0.5, 7),
  dose = factor(c("placebo", "low", "high", "low", "placebo", "high"), c("placebo", "low", "high")),
  visit = as.Date("2024-01-30") + c(0, 0, 3, 3, NA, 3),
  count = c(1L, 5L, 2L, NA, 4L, 4L),
  row.names = paste0("S", 1:6)
)
saveRDS(trial, "trial.rds")
genes <- matrix(1:12 / 4, 2, dimnames = list(c("TP53", "EGFR"), rownames(trial)))
note <- "not a table"
save(trial, genes, note, file = "trial.RData", compress = "xz")
saveRDS(tibble::tibble(
  id = bit64::as.integer64("9007199254740993") + 0:5,
  y = trial$y,
  dose = haven::labelled(c(1, 2, 3, 2, 1, 3), c(placebo = 1, low = 2, high = 3)),
  wave = 1:6
), "labelled.rds")
saveRDS(1:2e9, "sequence.rds")
haven::write_sas(data.frame(id = rownames(trial), trial[c("y", "visit", "count")]), "trial.sas7bdat")
