"""Which targets a run has met. The docs hold the figures, and benchmarks/README.md the targets."""

from benchmarks.report import ROOT, rewrite_block, table


class Targets:
    """Collects, for each target, the cases that met it and those that missed it."""

    def __init__(self) -> None:
        self._outcomes: dict[str, list[tuple[str, bool]]] = {}

    def record(self, target: str, case: str, met: bool) -> None:
        self._outcomes.setdefault(target, []).append((case, bool(met)))

    @property
    def misses(self) -> list[str]:
        return [f"{target}: {case}" for target in self._outcomes for case in self._missed(target)]

    def publish(self, block: str) -> None:
        """Rewrite a block of benchmarks/README.md, unless the run had no target."""
        rows = [
            [
                target,
                f"{sum(met for _, met in cases)} of {len(cases)}",
                "; ".join(self._missed(target)),
            ]
            for target, cases in self._outcomes.items()
        ]
        if rows:
            text = table(["Target", "Cases met", "Missed"], rows)
            rewrite_block(ROOT / "benchmarks" / "README.md", block, text)

    def _missed(self, target: str) -> list[str]:
        return [case for case, met in self._outcomes[target] if not met]
