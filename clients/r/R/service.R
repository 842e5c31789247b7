# Calls to the service. Its refusals become errors of class `lassoband_error`.

fail <- function(..., type = NULL) {
  stop(errorCondition(paste0(...), type = type, class = "lassoband_error"))
}

connect <- function(url, key) {
  if (is.null(url)) url <- Sys.getenv("LASSOBAND_URL", "http://127.0.0.1:8000")
  if (is.null(key)) key <- Sys.getenv("LASSOBAND_API_KEY")
  list(url = sub("/+$", "", url), key = key)
}

# The parsed answer. `body` is raw bytes, and `wait` asks for the job's end for so many seconds.
send <- function(service, method, path, body = NULL, query = list(), wait = NULL) {
  handle <- curl::new_handle(customrequest = method)
  if (!is.null(body)) curl::handle_setopt(handle, postfieldsize = length(body), postfields = body)
  curl::handle_setheaders(handle, .list = as.list(c(
    "Content-Type" = "application/octet-stream",
    Authorization = if (nzchar(service$key)) paste("Bearer", service$key),
    Prefer = if (!is.null(wait)) paste0("wait=", wait)
  )))
  answer <- tryCatch(
    curl::curl_fetch_memory(paste0(service$url, path, as_query(query)), handle),
    error = function(cause) {
      fail("No answer from ", service$url, ". Is `lassoband serve` running? ", cause$message)
    }
  )
  if (answer$status_code == 204) return(invisible())
  if (!grepl("json", answer$type)) {
    fail(service$url, " answered ", answer$status_code, ", but not as a lassoband service does.")
  }
  text <- rawToChar(answer$content)
  Encoding(text) <- "UTF-8"
  parsed <- jsonlite::parse_json(text, simplifyVector = TRUE)
  if (answer$status_code >= 400) fail(parsed$detail, type = parsed$type)
  parsed
}

as_query <- function(query) {
  values <- curl::curl_escape(unlist(lapply(query, as.character)))
  pairs <- paste0(rep(names(query), lengths(query)), "=", values, collapse = "&")
  if (length(values)) paste0("?", pairs)
}

# R's own format keeps every digit and the order of each factor's levels.
upload <- function(service, frame, read) {
  send(service, "POST", "/v1/datasets", serialize(frame, NULL, version = 2), read)$id
}

# Tidying up must not hide the error, or the interrupt, that led to it.
tidy <- function(...) try(send(...), silent = TRUE)

discard <- function(service, dataset) tidy(service, "DELETE", paste0("/v1/datasets/", dataset))

# The job, once it has succeeded. An interrupt cancels it.
run_job <- function(service, path, request, progress) {
  json <- jsonlite::toJSON(request, auto_unbox = TRUE, digits = NA, null = "null", na = "null")
  job <- send(service, "POST", path, charToRaw(enc2utf8(json)))
  on.exit(if (is.null(job$finished_at)) tidy(service, "POST", job$links$cancel))
  if (isTRUE(progress)) {
    bar <- utils::txtProgressBar(style = 3)
    on.exit(close(bar), add = TRUE)
    progress <- function(fraction) utils::setTxtProgressBar(bar, fraction)
  }
  repeat {
    job <- send(service, "GET", job$links$self, wait = 1)
    if (is.function(progress)) progress(job$progress$fraction)
    if (!is.null(job$finished_at)) break
  }
  if (job$state == "cancelled") fail("The job was cancelled.")
  if (job$state == "failed") fail(job$error$detail, type = job$error$type)
  job
}
