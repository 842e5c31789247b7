"""Time a Python peer's intervals for all coefficients: `call_peer.py PEER FILE`, with y first."""

import sys
import time
from importlib import import_module, metadata, util
from typing import Any

import numpy as np


def hidimstat(X: Any, y: Any) -> None:
    import_module("hidimstat").DesparsifiedLasso(random_state=0).fit_importance(X, y)


def econml(X: Any, y: Any) -> None:
    models = import_module("econml.sklearn_extensions.linear_model")
    models.DebiasedLasso(random_state=0).fit(X, y).coef__interval()


if __name__ == "__main__":
    peer, path = sys.argv[1:]
    if not util.find_spec(peer):
        sys.exit(3)
    fit, data = {"hidimstat": hidimstat, "econml": econml}[peer], np.loadtxt(path, delimiter=",")
    fit(data[:, 1:6], data[:, 0])  # so that imports are not counted
    began = time.process_time()
    fit(data[:, 1:], data[:, 0])
    print(time.process_time() - began, peer, metadata.version(peer))
