"""A fit laid out as statsmodels lays out its own: the facts, the coefficients, and then notes."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from itertools import zip_longest
from textwrap import wrap

from lassoband.reporting.paragraph import PER_SD, listed
from lassoband.reporting.printed import Row, as_html, as_lines, as_paragraphs, tables_of
from lassoband_schemas.options import as_fitted
from lassoband_schemas.results import IntervalsResult, MethodResult
from lassoband_schemas.roles import ROLES

_LEAST_WIDTH, _GAP = 78, 3


@dataclass(frozen=True, repr=False)
class Summary:
    """Print it, or end a notebook's cell with it."""

    title: str
    facts: dict[str, str]
    tables: list[list[Row]]
    found: list[str]
    notes: list[str]

    def as_text(self) -> str:
        tables = [as_lines(rows) for rows in self.tables]
        width = max([_LEAST_WIDTH, *(len(line) for lines in tables for line in lines)])
        lines = [self.title.center(width).rstrip(), "=" * width, *self._fact_lines(width)]
        for heads, *rows in tables:
            lines += ["=" * width, heads, "-" * width, *rows]
        lines.append("=" * width)
        for title, sentences in self._remarks().items():
            lines += ["", title]
            lines += [
                part for one in sentences for part in wrap(one, width, subsequent_indent="    ")
            ]
        return "\n".join(lines)

    def as_html(self) -> str:
        cells = [f"<th>{escape(k)}:</th><td>{escape(v)}</td>" for k, v in self.facts.items()]
        facts = "".join(f"<tr>{left}{right}</tr>" for left, right in _side_by_side(cells))
        remarks = (
            f"<p><b>{title}</b></p>{as_paragraphs(sentences)}"
            for title, sentences in self._remarks().items()
        )
        head = f"<table><caption>{escape(self.title)}</caption>{facts}</table>"
        return "".join([head, *map(as_html, self.tables), *remarks])

    __repr__, _repr_html_ = as_text, as_html

    def _fact_lines(self, width: int) -> list[str]:
        half = (width - _GAP) // 2
        cells = [f"{name}: {text.rjust(half - len(name) - 2)}" for name, text in self.facts.items()]
        return [(" " * _GAP).join(pair).rstrip() for pair in _side_by_side(cells)]

    def _remarks(self) -> dict[str, list[str]]:
        numbered = [f"[{at}] {note}" for at, note in enumerate(self.notes, 1)]
        return {k: v for k, v in {"Found:": self.found, "Notes:": numbered}.items() if v}


def summarise(
    result: IntervalsResult,
    own: MethodResult,
    names: Sequence[str],
    found: list[str],
    notes: list[str],
) -> Summary:
    """`names` are the coefficients to show."""
    options, tail = as_fitted(own.method, own.options), (1 - result.level) / 2
    facts = {
        "Dep. Variable": result.response,
        "Model": result.model.capitalize(),
        "Method": own.label,
        "Intervals": f"{result.level * 100:g}% {'simultaneous ' * result.simultaneous}"
        f"{options.interval_kind}",
        "Correction": own.options.get("correction"),
        "No. Observations": f"{result.n:,}",
        "No. Events": result.outcome and f"{result.outcome.count:,}",
        "No. Predictors": f"{result.p:,}",
        "No. Signals": None if own.signals is None else f"{len(own.signals):,}",
        "Signals' FDR": own.options.get("fdr") and f"{own.options['fdr']:g}",
        "Seed": str(result.seed),
    }
    remarks = [f"{ROLES[field].label}: {listed(given)}." for field, given in result.given_roles()]
    remarks += [f"These are the {PER_SD}."] * result.per_sd
    if result.model != "linear":
        remarks.append("Each std err is that of the ratio's logarithm.")
    # The heads of statsmodels, in its order.
    heads = {"estimate": "coef", "p": "P>|t|", "adjusted p": "P adj"}
    bounds = {"lower": f"[{tail:.4g}", "upper": f"{1 - tail:.4g}]"}
    last = [*bounds, "adjusted p, alone", "inclusion", "signal", "status"]

    def renamed(row: Row) -> Row:
        order = [*(head for head in row if head not in last), *last]
        return {(heads | bounds).get(head, head): row[head] for head in order}

    return Summary(
        title=f"{result.model.capitalize()} Regression Results",
        facts={name: text for name, text in facts.items() if text},
        tables=[[*map(renamed, rows)] for rows in tables_of(result, own, names, with_errors=True)],
        found=found,
        notes=[*remarks, *notes],
    )


def _side_by_side(cells: list[str]) -> list[tuple[str, str]]:
    half = -(-len(cells) // 2)
    return list(zip_longest(cells[:half], cells[half:], fillvalue=""))
