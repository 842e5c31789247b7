"""A study's request, from the arguments of a Python call."""

from collections.abc import Mapping
from typing import Any

from lassoband.preparation.arguments import as_request, is_name, with_vectors
from lassoband.tables import Table, from_arrays, from_frame
from lassoband.tables.join import join
from lassoband_schemas.errors import InputError
from lassoband_schemas.roles import ROW_ROLES
from lassoband_schemas.simulations import OwnDesign, SimulationRequest

Spec = Mapping[str, Any] | str | None


def parse_study(
    spec: Spec, X: Any, y: Any, fields: Mapping[str, Any]
) -> tuple[SimulationRequest, Table | None]:
    """`spec` is a request or a preset's name, and `fields` override it. X becomes the design."""
    if not isinstance(spec, Mapping | str | None):
        raise InputError(
            f"spec must be a dict or the name of a preset, not {type(spec).__name__}. "
            "For a study on your own data, call simulate(X=X, y=y)."
        )
    given: dict[str, Any] = {"preset": spec} if isinstance(spec, str) else dict(spec or {})
    given |= {key: value for key, value in fields.items() if value is not None}
    if fields.get("method") is not None and "methods" not in fields:  # as `intervals` spells it
        given["methods"] = given.pop("method")
    if isinstance(given.get("report"), str):
        given["report"] = [given["report"]]
    traits = given.pop("traits", None)
    if X is None:
        vectors = {field: given[field] for field in ROW_ROLES if not is_name(given.get(field))}
        for needy in (k for k, v in {"y": y, "traits": traits, **vectors}.items() if v is not None):
            raise InputError(f"{needy} needs an X. Without data, describe the design in spec.")
        return SimulationRequest.parse(as_request(given)), None

    table, named = with_vectors(from_arrays(X, y), X, given)
    given = as_request(named)
    design = given.get("design", {})
    if not isinstance(design, dict) or design.keys() - OwnDesign.model_fields.keys():
        raise InputError("design: X is the design here, so remove one or the other.")
    design |= {key: given.pop(key) for key in OwnDesign.model_fields if key in given}
    if "traits" in design:
        raise InputError("design.traits names a data set of a service. Here, pass traits=table.")
    if traits is not None:
        traits = traits if isinstance(traits, Table) else from_frame(traits)
        table = join(table, traits, design.get("missing", "error"))
    design |= {"dataset": "X", "response": table.response or design.get("response")}
    return SimulationRequest.parse(given | {"design": design}), table
