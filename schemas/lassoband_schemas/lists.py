"""Bounds on the work of validating any list or mapping in a request."""

from typing import Any

from lassoband_schemas.limits import enforce

_CONTAINERS = (list, tuple, dict)
_DEEPEST = 5  # no field nests further


def fail_fast(schema: Any) -> None:
    """Stop each list and mapping at its first fault: an error for each entry can take gigabytes."""
    if isinstance(schema, dict):
        if schema.get("type") in ("list", "dict"):
            schema["fail_fast"] = True
        for key, part in schema.items():
            if key not in ("default", "metadata"):  # these hold values, and not schemas
                fail_fast(part)
    elif isinstance(schema, list | tuple):
        for part in schema:
            fail_fast(part)


def check_lengths(given: Any, place: str, depth: int = 0) -> None:
    """Refuse a list or mapping that is too long, before any of it is validated."""
    if not isinstance(given, _CONTAINERS) or depth > _DEEPEST:
        return
    enforce("max_entries", len(given), f"entries in {place}")
    entries = given.values() if isinstance(given, dict) else given
    if any(issubclass(kind, _CONTAINERS) for kind in set(map(type, entries))):
        enforce("max_nested_entries", len(given), f"lists or objects in {place}")
        for key, entry in given.items() if isinstance(given, dict) else enumerate(given):
            check_lengths(entry, f"{place}[{key!r:.50}]", depth + 1)
