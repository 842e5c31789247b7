"""Finding the name that a user meant."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from fnmatch import translate
from functools import cached_property
from heapq import nlargest

from lassoband_schemas.errors import InputError, name_some
from lassoband_schemas.limits import enforce

_SPACING = re.compile(r"[\s_]+")
_COMPARED = 200  # difflib is slow, so it sees only the names that share most letter pairs


class Lookup:
    """Finds a name as given, or else in another case or spacing if only one matches."""

    def __init__(self, names: Collection[str], kind: str = "column") -> None:
        self._names, self._kind = names, kind
        self._n_compared = 0

    def get(self, given: str) -> str | None:
        if given in self._exact:
            return given
        matches = self._folded.get(_fold(given), [])
        return matches[0] if len(matches) == 1 else None

    def find(self, given: str, field: str) -> str:
        """The name, or an error about the request's `field` that offers the nearest ones."""
        if (found := self.get(given)) is not None:
            return found
        if matches := self._folded.get(_fold(given)):
            raise InputError(f"{field}: {given!r} could be any of {name_some(matches)}.")
        if given.isdecimal() and "x1" in self._exact:
            hint = f"Give a name, not a position: {name_some(list(self._names))}."
        elif nearest := self._nearest(_fold(given)[:200]):
            hint = f"The nearest names are {name_some(nearest)}."
        else:
            hint = f"The {self._kind}s are {name_some(list(self._names))}."
        raise InputError(f"{field}: there is no {self._kind} {given!r}. {hint}")

    def find_all(self, given: Iterable[str], field: str) -> list[str]:
        """The names that a list of names and patterns stands for. Each entry must match."""
        found: list[str] = []
        for entry in given:
            if not (matches := self.matching(entry)) and self.is_pattern(entry):
                raise InputError(
                    f"{field}: no {self._kind} matches {entry!r}. The {self._kind}s are "
                    f"{name_some(list(self._names))}."
                )
            found += matches or [self.find(entry, field)]
        return list(dict.fromkeys(found))

    def matching_any(self, given: Iterable[str]) -> set[str]:
        """The names that some entry stands for. An entry need not match."""
        return {name for entry in given for name in self.matching(entry)}

    def is_pattern(self, given: str) -> bool:
        return "*" in given and given not in self._exact

    def matching(self, given: str) -> list[str]:
        """The names that one entry stands for, if any. In a pattern, `*` matches any text."""
        if not self.is_pattern(given):
            return [] if (found := self.get(given)) is None else [found]
        self._n_compared += len(self._names)
        enforce("max_cells", self._n_compared, "comparisons of a pattern with a name")
        pattern = translate(re.sub(r"[?[]", r"[\g<0>]", given))  # only * is special
        exact = list(filter(re.compile(pattern).match, self._names))
        return exact or list(filter(re.compile(pattern, re.I).match, self._names))

    @cached_property
    def _exact(self) -> set[str]:
        return set(self._names)

    @cached_property
    def _folded(self) -> dict[str, list[str]]:
        folded: dict[str, list[str]] = {}
        for name in self._names:
            folded.setdefault(_fold(name), []).append(name)
        return folded

    def _nearest(self, given: str) -> list[str]:
        pairs = {given[at : at + 2] for at in range(min(len(given), 30))}
        likely = nlargest(_COMPARED, self._folded, lambda name: sum(p in name for p in pairs))
        close = get_close_matches(given, likely, n=3, cutoff=0.5)
        return [name for key in close for name in self._folded[key]]


def _fold(name: str) -> str:
    return _SPACING.sub("", unicodedata.normalize("NFKC", name)).casefold()
