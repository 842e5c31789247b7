"""The products of columns that a request's `interactions` asks for."""

from dataclasses import replace
from itertools import product

from lassoband.preparation.coding import Coding
from lassoband_schemas.errors import InputError
from lassoband_schemas.limits import enforce


def with_interactions(coding: Coding, pairs: list[list[str]], n: int) -> Coding:
    """The coding with a further column for each product, in a design of `n` rows.

    A category takes part through each of its dummies. A pattern never pairs a column with
    itself, but a name that is given twice is squared.
    """
    predictor = {
        part: name for name in coding.predictors for part in coding.dummies.get(name, [name])
    }
    products: dict[tuple[int, int], tuple[int, int]] = {}
    terms: dict[str, list[str]] = {}
    names = coding.names
    for at, pair in enumerate(pairs):
        field = f"interactions[{at}]"
        lefts, rights = (coding.columns([side], field).tolist() for side in pair)
        count = len(lefts) * len(rights) - len({*lefts} & {*rights}) ** 2 // 2
        enforce("max_cells", n * (len(names) + len(products) + count), "cells in the design")
        is_square = len(lefts) == 1 and lefts == rights and predictor[names[lefts[0]]] in names
        found = [
            (left, right)
            for left, right in product(lefts, rights)
            if is_square or predictor[names[left]] != predictor[names[right]]
        ]
        if not found:
            raise InputError(f"{field}: a category has no interaction with itself: {pair[0]!r}.")
        for left, right in found:
            if (key := (min(left, right), max(left, right))) not in products:
                products[key] = left, right
                term = f"{predictor[names[left]]}:{predictor[names[right]]}"
                if (name := f"{names[left]}:{names[right]}") != term:
                    terms.setdefault(term, []).append(name)
    return replace(coding, products=list(products.values()), product_terms=terms)
