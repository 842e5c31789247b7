"""Markdown tables, and the marked blocks of the docs that hold them."""

import os
import platform
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

ROOT = Path(__file__).parents[1]


def shared_file(name: str) -> Path | None:
    """A public data set or reference result, such as `data/eyedata.csv`, if it is at hand."""
    path = Path(os.environ.get("LASSOBAND_SHARED_DIR", ROOT.parent / "shared")) / name
    return path if path.exists() else None


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [headers, ["---"] * len(headers), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def publish(page: str, block: str, text: str) -> None:
    """Put figures in a block of docs/evidence/`page`. Targets go through `benchmarks.targets`."""
    rewrite_block(ROOT / "docs" / "evidence" / page, block, text)


def rewrite_block(path: Path, block: str, text: str) -> None:
    """Print `text`, and put it between `<!-- block -->` and `<!-- /block -->` in a file."""
    print(text, flush=True)
    marked = re.compile(f"(<!-- {block} -->).*?(<!-- /{block} -->)", re.DOTALL)
    updated, found = marked.subn(
        lambda m: f"{m[1]}\n{text.strip()}\n{m[2]}", path.read_text("utf-8")
    )
    if not found:
        raise SystemExit(f"{path.name} has no block named {block}")
    path.write_text(updated, "utf-8")


def hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    name = model[1] if model else platform.processor()
    return f"{os.cpu_count()}-core {name}, {platform.system()}, Python {platform.python_version()}"
