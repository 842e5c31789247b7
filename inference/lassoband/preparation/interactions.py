"""The products of columns that a request's `interactions` asks for, and those of treatments."""

from dataclasses import replace
from itertools import product

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.problem import Problem
from lassoband.preparation.coding import Coding
from lassoband_schemas.errors import InputError
from lassoband_schemas.limits import enforce
from lassoband_schemas.results import Interaction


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


def with_their_products(
    coding: Coding, treatments: Indices, pairs: list[list[str]]
) -> tuple[Indices, Indices]:
    """The treatments with the products that are treatments too, and with all their products.

    A product that was asked for by name is part of the question. Those of a pattern may be far too
    many to be in every model, so they are only reported.
    """
    sides = [side for pair in pairs if not any(map(coding.is_pattern, pair)) for side in pair]
    factors = np.array(coding.products, np.int64).reshape(-1, 2)
    is_theirs = np.isin(factors, treatments).any(axis=1)
    is_named = np.isin(factors, coding.columns(sides, "interactions")).all(axis=1)
    columns = np.arange(len(coding.names) - len(factors), len(coding.names))
    named, every = columns[is_theirs & is_named], columns[is_theirs]
    return np.union1d(treatments, named), np.union1d(treatments, every)


def with_average_effects(problem: Problem, coding: Coding, as_contrasts: bool) -> Problem:
    """The problem with its treatments' interactions, and a contrast for each treatment with any.

    The contrast is the slope in the treatment at the means of the columns that it is multiplied by.
    """
    names, treatments = problem.names, set(problem.treatments.tolist())
    units = np.ones(len(names)) if problem.units is None else problem.units
    found: list[Interaction] = []
    averages: dict[str, Floats] = {}
    for at, pair in enumerate(coding.products, len(names) - len(coding.products)):
        for own, other in (pair, pair[::-1]):  # a square counts twice, as in its derivative
            if own in treatments:
                mean = float(np.average(problem.X[:, other], weights=problem.response.weights))
                entry = Interaction(
                    name=names[at], treatment=names[own], other=names[other], mean=mean
                )
                if entry.average not in averages:
                    averages[entry.average] = (np.arange(len(names)) == own) * units[own]
                averages[entry.average][at] += mean * units[own]
                found += [entry] * (entry not in found[-1:])
    for name in averages.keys() & problem.contrasts.keys():
        raise InputError(f"contrasts.{name}: that treatment's average has this name. Use another.")
    contrasts = problem.contrasts | (averages if as_contrasts else {})
    return replace(problem, interactions=found, contrasts=contrasts)
