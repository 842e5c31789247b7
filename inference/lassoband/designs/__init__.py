"""Study designs that any linear fit can serve. Each reaches its method only through a `Method`."""

from collections.abc import Callable

from lassoband.core.design import Design
from lassoband.core.estimates import Estimates
from lassoband.core.run import Run

Method = Callable[[Design, Run], Estimates]  # a method's `fit`, with its options
