"""The requests that /docs offers. Each runs as it stands."""

from typing import Any

TABLE = """\
sample,y,age,batch,gene_a,gene_b,gene_c
s01,3.1,34,one,1.2,0.4,2.2
s02,5.9,51,two,2.7,1.1,0.3
s03,1.2,47,one,0.3,2.0,1.5
s04,4.6,29,two,1.9,0.2,0.9
s05,6.8,62,one,3.1,1.6,2.8
s06,2.3,40,two,0.8,2.9,1.1
s07,5.2,55,one,2.2,2.4,0.6
s08,3.4,38,two,1.5,0.9,2.5
s09,7.3,44,one,3.5,0.7,1.8
s10,1.9,59,two,0.5,1.4,0.2
s11,4.1,31,one,1.8,2.6,1.3
s12,6.0,48,two,2.9,1.9,2.0
"""

_ROWS = [line.split(",") for line in TABLE.splitlines()]
_DATA = {
    "X": [[float(cell) for cell in row[4:]] for row in _ROWS[1:]],
    "y": [float(row[1]) for row in _ROWS[1:]],
    "names": _ROWS[0][4:],
}

INTERVALS: dict[str, dict[str, Any]] = {
    "The default method on inline data": {"data": _DATA},
    "Two methods side by side": {
        "methods": ["model_averaged", {"name": "desparsified", "robust": True}],
        "level": 0.9,
        "targets": ["gene_a"],
        "data": _DATA,
    },
}

SCANS: dict[str, dict[str, Any]] = {
    "Two responses, with every pair kept": {
        "keep_below": 1,
        "data": {
            "X": _DATA["X"],
            "Y": [[float(cell) for cell in row[1:3]] for row in _ROWS[1:]],
            "names": _DATA["names"],
            "response_names": _ROWS[0][1:3],
        },
    },
}

SIMULATIONS: dict[str, dict[str, Any]] = {
    "Coverage at two correlations": {
        "design": {"covariance": "ar1", "n": 50, "p": 80, "rho": [0, 0.9]},
        "beta": [2, -1],
        "methods": ["desparsified", "oracle"],
        "replicates": 20,
        "report": 4,
    },
}
