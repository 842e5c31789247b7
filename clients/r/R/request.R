# From a formula and R's values to the table and the fields of a request.

# Fields that name columns, which are sent even if the formula leaves them out.
ROLES <- c(
  "treatments", "adjust_for", "instruments", "absorb", "strata",
  "event", "entry", "time", "exposure", "offset", "weights", "cluster"
)
# Fields that are lists in JSON, even with one entry.
LISTS <- c(
  "treatments", "adjust_for", "instruments", "absorb", "strata", "targets", "exclude", "categorical"
)

as_request <- function(fields, method) {
  if (length(fields) && (is.null(names(fields)) || !all(nzchar(names(fields))))) {
    fail("Name each further argument, as in level = 0.9.")
  }
  fields <- Filter(Negate(is.null), fields)
  for (name in intersect(names(fields), LISTS)) fields[[name]] <- as.list(unname(fields[[name]]))
  if (!is.null(fields[["reference"]])) fields$reference <- as.list(fields$reference)
  if (!is.null(fields[["groups"]])) fields$groups <- lapply(fields$groups, I)
  if (!is.null(fields[["contrasts"]])) fields$contrasts <- lapply(fields$contrasts, as.list)
  c(fields, if (!is.null(method)) list(methods = list(method)))
}

# The columns that a formula stands for, with the name of the response and the request's fields.
read_formula <- function(formula, data, fields) {
  if (!inherits(formula, "formula") || length(formula) != 3) {
    fail("Give a formula with a response, such as y ~ .")
  }
  # terms() is kept from expanding the dot, since it cannot cope with thousands of columns.
  terms <- stats::terms(formula, allowDotAsName = TRUE)
  if (!attr(terms, "intercept")) fail("Every model has an intercept, so leave out - 1 or + 0.")
  if (any(attr(terms, "order") > 2)) fail("An interaction may join two variables, and no more.")
  variables <- as.list(attr(terms, "variables"))[-1]
  labels <- vapply(variables, deparse1, "")
  in_term <- matrix(attr(terms, "factors") > 0, length(variables))
  is_used <- rowSums(in_term) > 0
  evaluate <- function(variable) eval(variable, data, environment(formula))

  is_offset <- seq_along(variables) %in% attr(terms, "offset")
  taken <- c(all.vars(variables[[1]]), unlist(lapply(variables[is_offset], all.vars)))
  removed <- setdiff(labels[!is_used & !is_offset], labels[1])
  if (length(unknown <- setdiff(removed, names(data)))) fail("There is no column ", unknown[1], ".")
  dot <- setdiff(names(data), c(taken, removed))
  members <- lapply(labels, function(label) if (label == ".") dot else label)
  order <- attr(terms, "order")
  alone <- rowSums(in_term[, order == 1, drop = FALSE]) > 0
  for (term in which(order == 2)) {
    sides <- members[in_term[, term]]
    pairs <- expand.grid(sides[[1]], sides[[2]], stringsAsFactors = FALSE)
    pairs <- pairs[pairs[[1]] != pairs[[2]], ]
    fields$interactions <- c(fields[["interactions"]], unname(Map(c, pairs[[1]], pairs[[2]])))
  }
  if (length(lone <- setdiff(unlist(members[is_used]), unlist(members[alone])))) {
    fail("An interaction needs its main effects. Write * for :, or add ", lone[1], ".")
  }

  frame <- data[if ("." %in% labels[is_used]) dot else character()]
  for (at in which(is_used & labels != ".")) {
    if (is.call(variables[[at]]) && sub(".*::", "", deparse1(variables[[at]][[1]])) %in% ROLES) {
      fail("Give ", labels[at], " as an argument, such as cluster = \"household\".")
    }
    frame[[labels[at]]] <- evaluate(variables[[at]])
  }
  if (any(is_offset)) {
    fields$offset <- Reduce(`+`, lapply(variables[is_offset], function(call) evaluate(call[[2]])))
  }
  y <- evaluate(variables[[1]])
  response <- labels[1]
  if (inherits(y, "Surv")) {
    if (!attr(y, "type") %in% c("right", "counting")) {
      fail("Surv() may hold an entry, a time and an event, and no more.")
    }
    if (attr(y, "type") == "counting") {
      fields$entry <- "(entry)"
      frame[["(entry)"]] <- unclass(y)[, "start"]
    }
    fields$event <- "(event)"
    frame[["(event)"]] <- unclass(y)[, "status"]
    y <- unclass(y)[, ncol(y) - 1]
  }
  if (NCOL(y) > 1) fail("The response must be one column. For many, use lassoband_scan().")
  frame[[response]] <- y
  c(with_roles(frame, data, fields), response = response)
}

# The frame with the columns that the fields name or hold, and the fields with names alone.
with_roles <- function(frame, data, fields) {
  for (role in intersect(names(fields), ROLES)) {
    given <- fields[[role]]
    if (length(given) == nrow(frame) && !all(given %in% names(data))) {
      # A column that holds the same values plays the part, so that it is no predictor.
      same <- Filter(function(name) identical(data[[name]], given), names(data))
      fields[[role]] <- c(same, sprintf("(%s)", role))[1]
      frame[[fields[[role]]]] <- given
    } else {
      named <- setdiff(intersect(given, names(data)), names(frame))
      frame[named] <- data[named]
    }
  }
  list(frame = frame, fields = fields)
}
