\name{lassoband}
\alias{lassoband}
\alias{lassoband_scan}
\alias{signals}
\title{Intervals, signals and scans from a lassoband service}
\description{
\code{lassoband} gives an interval for each coefficient, also with more predictors than rows.
\code{lassoband_scan} fits many responses against the same predictors. \code{signals} gives the sets
of correlated columns of which at least one has an effect. Start a service with
\code{lassoband serve} first.
}
\usage{
lassoband(formula, data, ..., method = NULL, read = list(),
          progress = interactive(), url = NULL, key = NULL)
lassoband_scan(X, Y, ..., method = NULL, read = list(),
               progress = interactive(), url = NULL, key = NULL)
signals(x)
}
\arguments{
  \item{formula}{Such as \code{y ~ .}. It may hold \code{- column}, functions of columns,
    \code{a * b}, \code{offset()} and a response \code{Surv(time, event)} or
    \code{Surv(entry, time, event)}.}
  \item{data, X}{A data frame or a matrix, with a row for each sample.}
  \item{Y}{The responses: a data frame or matrix, or names and patterns of columns of \code{X}.}
  \item{...}{Fields of the request, such as \code{level}, \code{model}, \code{adjust_for},
    \code{treatments}, \code{cluster}, \code{weights} and \code{missing}.}
  \item{method}{A method's name, or a list of its \code{name} and options.}
  \item{read}{Options for reading the table, such as \code{list(real = -9)}.}
  \item{progress}{\code{TRUE} for a bar, or a function of the fraction that is done.}
  \item{url, key}{The service's address and your API key. By default they come from the environment
    variables \code{LASSOBAND_URL}, or else \code{http://127.0.0.1:8000}, and \code{LASSOBAND_API_KEY}.}
  \item{x}{A fit or a scan.}
}
\value{
A fit works with \code{print}, \code{summary}, \code{coef}, \code{confint}, \code{plot} and
\code{as.data.frame}. For a scan, \code{as.data.frame} gives the kept pairs. Both are lists of the
service's answers, such as \code{notes} and \code{dropped_rows}. A refusal is an error of class
\code{lassoband_error}, with the service's own message.
}
\examples{
\dontrun{
fit <- lassoband(mpg ~ ., mtcars)
summary(fit)
confint(fit, "wt")
}
}
