"""What varies between studies. To add a factor, add an entry to `FACTORS`.

A factor's step changes the study in place, and the steps run in the order of the list. Each has
its own random stream, so a new factor leaves the other factors of a seed as they were.
"""

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from benchmarks.calibration import columns, screened
from benchmarks.calibration.outcomes import OUTCOMES
from benchmarks.calibration.study import Study
from benchmarks.replicates import Rng
from lassoband.core.arrays import Floats
from lassoband_schemas.roles import ROW_ROLES

NONE = "none"  # the level at which a factor's step is skipped


@dataclass(frozen=True)
class Factor:
    name: str
    odds: Mapping[str, int]  # of each level
    step: Callable[[Study, str, Rng], None] | None = None
    # Given the earlier factors' levels. Where a factor does not apply, its level is `NONE`.
    applies: Callable[[Mapping[str, str]], bool] = lambda levels: True


def _evenly(*levels: str) -> dict[str, int]:
    return dict.fromkeys(levels, 1)


def _model(study: Study, level: str, rng: Rng) -> None:
    study.request["model"] = level


def _rows(study: Study, level: str, rng: Rng) -> None:
    study.n, study.noise = int(level), rng.normal(size=int(level))


_WIDTHS = {"a tenth": 0.1, "a third": 1 / 3, "two thirds": 2 / 3, "twice": 2.0}


def _width(study: Study, level: str, rng: Rng) -> None:
    study.p = round(_WIDTHS[level] * study.n)


def _screened(study: Study, level: str, rng: Rng) -> None:
    study.p = screened.COLUMNS


def _targets(study: Study, level: str, rng: Rng) -> None:
    """A screen reports the columns that look large, so coverage is scored on these alone."""
    study.request["targets"] = sorted(
        {*study.effects, *rng.choice(study.names, int(level)).tolist()}
    )


def _kind(study: Study, level: str, rng: Rng) -> None:
    X = getattr(columns, level)(rng, study.n, study.p)
    if (storage := study.levels["screened"]) != NONE:
        X = screened.values_for(storage, X)
    study.columns |= dict(zip(study.names, np.array(X.T, float), strict=True))


def _serial(study: Study, level: str, rng: Rng) -> None:
    """The noise drifts, and so do half of the columns, which keep their values."""
    n = study.n
    is_sum = level == "moving sum"
    study.noise = columns.moving_sum(rng, n) if is_sum else columns.autoregressive(rng, n, 0.7)
    for name in study.names[::2]:
        ranks = columns.autoregressive(rng, n, 0.9).argsort().argsort()
        study.columns[name] = np.sort(study.columns[name])[ranks]


def _clusters(study: Study, level: str, rng: Rng) -> None:
    """Clusters share some of their noise, and three columns in ten are constant within them."""
    n, total = study.n, {"eight": 8, "many": study.n // 3, "unequal": 20}[level]
    shares = rng.lognormal(0, 1.0 * (level == "unequal"), total)
    sizes = 1 + rng.multinomial(n - total, shares / shares.sum())
    study.cluster = cluster = np.repeat(np.arange(total), sizes)
    shared = rng.uniform(0.05, 0.5)
    study.noise = np.sqrt(shared) * rng.normal(size=total)[cluster] + (
        np.sqrt(1 - shared) * study.noise
    )
    for name in rng.choice(study.names, round(0.3 * study.p), replace=False):
        study.columns[name] = study.columns[name][rng.choice(n, total, replace=False)][cluster]
    study.add_role("cluster", cluster)


def _effects(study: Study, level: str, rng: Rng) -> None:
    for name in rng.choice(study.names, int(level), replace=False):
        study.plant(str(name), rng)


def _adjust_for(study: Study, level: str, rng: Rng) -> None:
    names = [f"z{at + 1}" for at in range(3 if level == "three" else study.n // 6)]
    if study.levels["screened"] == "sparse":  # such a matrix names its columns by their places
        names = [f"x{study.p + at + 1}" for at in range(len(names))]
    study.columns |= {name: rng.normal(size=study.n) for name in names}
    study.request["adjust_for"] = names
    study.plant(names[0], rng)


def _standardised(values: Floats) -> Floats:
    return (values - values.mean()) / (values.std() or 1.0)


def _treatment(study: Study, level: str, rng: Rng) -> None:
    """Whole clusters are treated, unless the treatment is a dose that other columns confound."""
    unit = np.arange(study.n) if study.cluster is None else study.cluster
    units = unit.max() + 1
    if level == "confounded":
        causes = [*study.effects, *rng.choice(study.names, 3)][:3]
        push = sum(_standardised(study.columns[name]) for name in causes)
        values = 0.5 * push + rng.normal(size=study.n)
    else:
        treated = units // 2 if level == "randomised" else rng.integers(1, 4)
        values = 1.0 * (rng.permutation(units) < treated)[unit]
    study.columns["treated"], study.request["treatments"] = values, "treated"
    study.plant("treated", rng)


def _instruments(study: Study, level: str, rng: Rng) -> None:
    """The treatment shares noise with the response. An instrument may be set by cluster."""
    count, slope = {"strong": (1, 1.0), "weak": (1, 0.1), "three": (3, 0.4), "many": (40, 0.4)}[
        level
    ]
    columns = rng.normal(size=(count, study.n))
    if study.cluster is not None and rng.random() < 0.5:
        columns = columns[:, study.cluster]
    columns[0] += 0.5 * _standardised(study.columns[[*study.effects, "x1"][0]])
    names = [f"instrument{at + 1}" for at in range(count)]
    noise = 0.6 * study.noise + 0.8 * rng.normal(size=study.n)
    study.columns |= dict(zip(names, columns, strict=True))
    study.columns["treated"] = slope * columns[:3].sum(axis=0) + noise
    study.request |= {"treatments": "treated", "instruments": names}
    study.plant("treated", rng)


def _category(study: Study, level: str, rng: Rng) -> None:
    shares = np.full(4, 0.25) if level == "even" else np.array([0.6, 0.25, 0.1, 0.03, 0.02])
    study.columns["batch"] = rng.choice(list("abcde")[: len(shares)], study.n, p=shares)


def _interactions(study: Study, level: str, rng: Rng) -> None:
    first, *others = map(str, rng.choice(study.names, 4, replace=False))
    study.request["interactions"] = [[first, other] for other in others]


def _crossed(study: Study, level: str, rng: Rng) -> None:
    """Periods cut across the clusters. They share noise, and set a fifth of the columns."""
    period, shared = rng.permutation(study.n) % int(level), rng.uniform(0.05, 0.3)
    common = rng.normal(size=int(level))[period]
    study.noise = np.sqrt(shared) * common + np.sqrt(1 - shared) * study.noise
    for name in rng.choice(study.names, round(0.2 * study.p), replace=False):
        study.columns[name] = study.columns[name][rng.choice(study.n, int(level))][period]
    study.columns["period"], study.request["cluster"] = period, ["cluster", "period"]


def _entry(study: Study, level: str, rng: Rng) -> None:
    """Rows are split at a random time. With late entry, most of the first parts are never seen."""
    times, n = study.columns["y"], study.n
    cuts = rng.uniform(0, np.quantile(times, 0.7), n)
    is_late = (rng.random(n) < 0.6) & (level == "late")
    early, later = np.flatnonzero(~is_late), np.flatnonzero(cuts < times)
    if level == "start-stop" and "cluster" not in study.request:
        study.add_role("cluster", np.arange(n))
    study.take_rows(np.append(early, later))
    study.columns["y"] = np.append(np.minimum(times, cuts)[early], times[later])
    study.columns["event"][: len(early)] *= (times <= cuts)[early]
    study.add_role("entry", np.append(np.zeros(len(early)), cuts[later]))


def _absorb(study: Study, level: str, rng: Rng) -> None:
    """Each level shifts the response, and a fifth of the columns with it. Cox's are strata."""
    rows = np.arange(study.n)
    sets = [rows // (2 if level == "pairs" else 6) if study.cluster is None else study.cluster]
    sets += [rng.integers(5, size=study.n)] * (level == "two sets")
    sets = [rng.integers(4, size=study.n)] if level == "centres" else sets
    names = [f"level{at + 1}" for at in range(len(sets))]
    study.shift = sum(rng.normal(0, 0.6, codes.max() + 1)[codes] for codes in sets)
    for name in study.names[::5]:
        study.columns[name] = study.columns[name] + study.columns[name].std() * study.shift
    study.columns |= dict(zip(names, sets, strict=True))
    study.request["strata" if study.model == "cox" else "absorb"] = names


def _offset(study: Study, level: str, rng: Rng) -> None:
    study.add_role("offset", rng.normal(0, 0.5, study.n))


def _weights(study: Study, level: str, rng: Rng) -> None:
    spread = {"nearly equal": 0.005, "mild": 0.3, "wild": 1.2}[level]
    study.add_role("weights", rng.lognormal(0, spread, study.n))


def _spread(study: Study, level: str, rng: Rng) -> None:
    """The noise's standard deviation grows with one column, by up to e times either way."""
    study.spread = np.exp(0.5 * _standardised(study.columns[rng.choice(study.names)]).clip(-2, 2))


def _outcome(study: Study, level: str, rng: Rng) -> None:
    OUTCOMES[study.model](study, rng, level == "hard")


def _ties(study: Study, level: str, rng: Rng) -> None:
    """Times are known to a fortieth of the longest. Other values are rounded without bias."""
    y = study.columns["y"]
    is_time = study.model == "cox"
    study.columns["y"] = np.ceil(40 * y / y.max()) if is_time else np.floor(y + rng.random(len(y)))


def _copies(study: Study, level: str, rng: Rng) -> None:
    study.add_role("cluster", np.arange(study.n))
    study.take_rows(np.repeat(np.arange(study.n), int(level)))


def _order(study: Study, level: str, rng: Rng) -> None:
    keys = {
        "shuffled": rng.random(study.n),
        "by response": study.columns["y"],
        "by predictor": study.columns[next(iter(study.effects), "x1")],
        "by batch": study.columns.get("batch", rng.integers(4, size=study.n)),
    }
    study.take_rows(np.argsort(keys[level], kind="stable"))


def _time(study: Study, level: str, rng: Rng) -> None:
    study.add_role("time", np.arange(study.n))
    study.take_rows(rng.permutation(study.n))


def _question(study: Study, level: str, rng: Rng) -> None:
    """Groups hold no effect. A scan is a matter of the call, which `scoring` makes."""
    varying = [name for name in study.names if np.ptp(study.columns[name]) > 0]
    idle = [name for name in varying if name not in study.effects]
    if level == "groups" and idle:
        study.request["groups"] = {"few": idle[:3], "many": idle[-max(2, len(idle) // 3) :]}
    if level == "contrast":
        first, second = [*(name for name in varying if name in study.effects), *idle][:2]
        scales = [float(1 / study.columns[name].std()) for name in (second, first)]
        study.request["contrasts"] = {"difference": {first: scales[0], second: -scales[1]}}
    if level == "band":
        study.request["simultaneous"] = True


def _blanks(study: Study, level: str, rng: Rng) -> None:
    """Any predictor may be blank: anywhere, or mostly where one column, which is whole, is high."""
    roles = {"y", *np.hstack([study.request.get(role, []) for role in ROW_ROLES])}
    names = [name for name in study.columns if name not in roles]
    if study.levels["screened"] != NONE:  # a screen leaves out the rows with a blank covariate
        names = study.names
    chance = np.full(study.n, 0.3 if level == "three tenths" else 0.1)
    if level == "by a column":
        cause = study.columns[names.pop(rng.integers(study.p))]
        chance[cause > np.median(cause)] = 0.3
    for name in names:
        values = study.columns[name]
        blank = np.nan if values.dtype == float else None
        study.columns[name] = np.where(rng.random(study.n) < chance, blank, values)
    study.request["missing"] = "impute"


FACTORS = [
    Factor("truth", _evenly("null", "planted")),
    Factor("model", _evenly(*OUTCOMES), _model),
    Factor("rows", _evenly("50", "120", "300"), _rows),
    Factor(
        "screened",
        {NONE: 14, "genotypes": 1, "sparse": 1},
        _screened,
        lambda levels: levels["model"] in ("linear", "logistic"),
    ),
    Factor("columns", _evenly(*_WIDTHS), _width),
    Factor("kind", _evenly("normal", "markers", "genes", "rare", "lognormal", "shares"), _kind),
    Factor("serial", {NONE: 8, "autoregressive": 1, "moving sum": 1}, _serial),
    Factor(
        "clusters",
        {NONE: 3, "eight": 1, "many": 1, "unequal": 1},
        _clusters,
        lambda levels: levels["serial"] == NONE,
    ),
    Factor(
        "crossed",
        {NONE: 8, "10": 1, "25": 1},
        _crossed,
        lambda levels: levels["clusters"] != NONE,
    ),
    Factor(
        "strata",
        {NONE: 9} | _evenly("pairs", "one set", "centres"),
        _absorb,
        lambda levels: levels["model"] == "cox" and levels["serial"] == NONE,
    ),
    Factor(
        "absorb",
        {NONE: 12} | _evenly("pairs", "one set", "two sets"),
        _absorb,
        lambda levels: levels["model"] in ("linear", "poisson") and levels["serial"] == NONE,
    ),
    Factor("effects", _evenly("1", "3"), _effects, lambda levels: levels["truth"] == "planted"),
    Factor("adjust_for", {NONE: 2, "three": 1, "a sixth": 1}, _adjust_for),
    Factor("targets", {"20": 1}, _targets, lambda levels: levels["screened"] != NONE),
    Factor("treatment", {NONE: 12, "randomised": 1, "confounded": 1, "few treated": 1}, _treatment),
    Factor(
        "instruments",
        {NONE: 16} | _evenly("strong", "weak", "three", "many"),
        _instruments,
        lambda levels: levels["model"] == "linear" and levels["treatment"] == NONE,
    ),
    Factor("category", {NONE: 4, "even": 1, "uneven": 1}, _category),
    Factor("interactions", {NONE: 4, "three": 1}, _interactions),
    Factor("offset", {NONE: 3, "normal": 1}, _offset),
    Factor("weights", {NONE: 3, "nearly equal": 1, "mild": 1, "wild": 1}, _weights),
    Factor("spread", {NONE: 3, "uneven": 1}, _spread, lambda levels: levels["model"] == "linear"),
    Factor("outcome", _evenly("tame", "hard"), _outcome),
    Factor(
        "ties", {NONE: 2, "many": 1}, _ties, lambda levels: levels["model"] in ("linear", "cox")
    ),
    Factor(
        "copies",
        {NONE: 10, "1": 1, "3": 1},
        _copies,
        lambda levels: levels["serial"] == levels["clusters"] == NONE,
    ),
    Factor(
        "entry",
        {NONE: 6, "late": 1, "start-stop": 1},
        _entry,
        lambda levels: levels["model"] == "cox" and levels["serial"] == NONE,
    ),
    Factor(
        "order",
        {NONE: 3} | _evenly("shuffled", "by response", "by predictor", "by batch"),
        _order,
        lambda levels: levels["serial"] == NONE,
    ),
    Factor("time", {NONE: 2, "given": 1}, _time, lambda levels: levels["serial"] != NONE),
    Factor(
        "question",
        {NONE: 2} | _evenly("groups", "contrast", "band", "scan"),
        _question,
        lambda levels: levels["instruments"] == NONE,
    ),
    Factor(
        "blanks",
        {NONE: 12} | _evenly("a tenth", "three tenths", "by a column"),
        _blanks,
        lambda levels: levels["screened"] != "sparse",
    ),
    # `scoring` gives it to the default. A null study may have a signal as often as that rate.
    Factor("fdr", {NONE: 3, "0.1": 1}, applies=lambda levels: levels["truth"] == "planted"),
]
# A screen refuses the others, or does not look for them.
_BESIDE_A_SCREEN = {"kind", "effects", "adjust_for", "targets", "spread", "outcome", "ties"}
_BESIDE_A_SCREEN |= {"order", "blanks", "fdr"}


def _stream(seed: int, name: str) -> Rng:
    return np.random.default_rng([seed, zlib.crc32(name.encode())])


def levels_of(seed: int) -> dict[str, str]:
    levels: dict[str, str] = {}
    for factor in FACTORS:
        tickets = [level for level, odds in factor.odds.items() for _ in range(odds)]
        drawn = tickets[_stream(seed, f"level of {factor.name}").integers(len(tickets))]
        is_barred = levels.get("screened", NONE) != NONE and factor.name not in _BESIDE_A_SCREEN
        levels[factor.name] = drawn if factor.applies(levels) and not is_barred else NONE
    return levels


def draw(seed: int) -> Study:
    study = Study(seed, levels_of(seed))
    for factor in FACTORS:
        level = study.levels[factor.name]
        if factor.step is not None and level != NONE:
            factor.step(study, level, _stream(seed, factor.name))
    return study


def seeds_with(kept: Mapping[str, Sequence[str]], first: int = 0) -> Iterator[int]:
    """The seeds from `first` on whose studies have one of the `kept` levels of each factor."""
    known = {factor.name: {NONE, *factor.odds} for factor in FACTORS}
    for name, levels in kept.items():
        if not known.get(name, set()).issuperset(levels):
            raise ValueError(f"{name}={','.join(levels)} is not among the factors: {known}")
    for seed in count(first):
        drawn = levels_of(seed)
        if all(drawn[name] in levels for name, levels in kept.items()):
            yield seed
