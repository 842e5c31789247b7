"""The constants that change the results of model averaging, each with its reason.

To switch a guard off, pass `dataclasses.replace(TUNING, ...)` to the method's `fit`.
What depends on the response model is in its family.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # Stage 1: linearise.
    pilot_passes: int = 3  # of selecting columns and fitting them
    near_separation: float = 0.25  # a logistic pilot's mean weight, as a share of that of no fit
    support_range: tuple[int, int] = 3, 500  # of the largest support that the rows allow

    # In standard deviations: a residual that shows the noise to be wild, which a normal one passes
    # once in 150,000, and how far the chains then see any residual.
    wild_row: tuple[float, float] = 4.5, 3.0

    # Stage 2: whiten.
    near_copy: float = 0.5  # the squared correlation above which columns share their part of K
    background_sizes: tuple[float, ...] = 0, 0.1, 0.2, 0.35, 0.6, 1, 1.7, 3, 6, 12, 30, 100
    factor_sizes: tuple[float, ...] = 0, 1, 10, 300  # h₂
    # The prior odds that h, and that h₂, is above zero. Many weak sparse effects imitate a
    # background. Lower odds of h report its largest effects as signals, and higher ones lose real
    # signals to it; `benchmarks.guards` shows both.
    background_odds: tuple[float, float] = 4.0, 1.0
    # The least mean t² of the sparse effects. Smaller ones would only imitate the background.
    least_slab: float = 20.0
    sweep_cells: float = 3e8  # of X, over all the sweeps,
    sweep_range: tuple[int, int] = 100, 1000  # of which there are so many
    tall_background: tuple[int, int] = 5, 3000  # most rows a column, and in all: its cost is n³
    fewest_clusters: int = 10  # to tell a background from the noise that a cluster shares

    # The forward selection of stages 1, 2 and 4.
    path_patience: float = 6.0  # a path ends once its log posterior is this far below its best
    smallest_t_squared: float = 5.0  # as in the prior on the slab variance
    stand_in_share: float = 0.5  # the squared partial correlation from which a column can stand in

    # Stage 3: sample. A round has so many working sets of so many steps. The last round repeats.
    rounds: tuple[tuple[int, int], ...] = (4, 512), (4, 512), (4, 1024), (8, 1024)
    batches: int = 16  # of each chain in a round; a batch gives each target one support
    warm_up_range: tuple[int, int] = 1024, 16_384  # steps
    warm_up_per_squared_size: int = 4  # a large support is slow to trade its stand-ins away
    survey_steps: tuple[int, int] = 128, 512  # between surveys, in the shortest warm-up and after
    few_columns: int = 250  # these all make one working set
    set_size: int = 96  # of a working set, which also has some columns for each member
    set_per_member: tuple[int, int] = 2, 16  # in the warm-up a wide choice finds the truth sooner
    most_for_members: int = 1000
    likely: tuple[float, int] = 0.01, 128  # a set also grows by up to so many columns this likely
    probes: int = 256  # random columns, whose weights tell how far all the columns have come

    # Stage 4: what stands beside a treatment.
    least_evidence: float = 6.0  # twice the log likelihood ratio that shows a background clearly
    # A free column is treated as a treatment if its evidence passes this plus twice the columns'
    # upper quartile. About one independent column in a thousand does.
    unusual_evidence: float = 9.0
    unnamed: tuple[int, int] = 32, 8  # so many such columns are examined, and so many kept
    # How many times a covariate may multiply the variance, with and without clear evidence. With
    # far more columns than rows, any covariate is nearly the treatment itself.
    most_inflation: tuple[float, float] = 50.0, 10.0
    many_forced: int = 24  # beyond so many, as in a category of sites, each gets only neighbours

    # Stage 4: when to stop.
    patient_steps: int = 250_000  # at a tolerance of 0.1, which then widens as their fourth power
    last_step: float = 4  # times the patient steps
    worst_mc_error: float = 0.4  # standard errors, which add 8% to a width
    # A treatment is held to a share of the tolerance, and gets some times the steps, so that ten
    # seeds agree within 0.1 standard errors.
    treatment_care: tuple[float, float] = 0.2, 3
    forced_draws: int = 256  # in a round, for a forced target
    # A Monte Carlo error looks too small until the rare supports of great weight have been met. It
    # is fully trusted once there are draws enough for this share of the variance to lie between
    # supports. With these two, `benchmarks.stability` finds `mc_error` honest.
    between_share: float = 0.65
    least_trust: float = 0.4
    # A target that the caller may not want stops once it falls short by this many Monte Carlo
    # errors. After only a first few draws, it must also fall short by this many standard deviations
    # between supports, and be in less than this share of them.
    doubted_errors: float = 3.0
    doubted_spreads: float = 2.0
    notable_inclusion: float = 0.005

    # Stage 5: errors.
    sandwich_draws: int = 8  # for each target; only a ratio of two variances is taken from them
    notable_statistic: float = 1.5  # smaller estimates are nearly linear, and so they get
    few_likelihood_fits: int = 3  # only this many exact fits
    # Of log odds and log hazards, for undetected effects. With the families' odds of any, it weighs
    # the coverage of a strong effect beside many weak ones against width, in `benchmarks.models`.
    most_enlargement: float = 1.7
    supports_for_means: int = 128

    # Stage 5: signals.
    signal_probability: float = 0.95
    # Between two members, and for one that the supports show to take the place of the others.
    least_correlation: tuple[float, float] = 0.5, 0.25
    # Only this share of a false discovery rate is spent. The choice among sets favours those whose
    # probability came out too high, and the prior expects small effects that may not be there.
    # The second share holds under a background, whose largest effects pass for signals.
    spent_rate: tuple[float, float] = 0.9, 0.4
    least_lead: float = 0.01  # a column in fewer of the supports starts no set
    # Members that take one another's place are in a support one at a time, unless they are near
    # twins. Columns that are there by chance need about three at a time to reach 95%.
    most_at_a_time: float = 1.5
    near_twins: float = 0.9
    leeway: float = 3.0  # in log odds, above the most that the test of its effect allows a set
    effect_draws: int = 32

    # Stage 5: groups.
    component_weights: tuple[float, ...] = 0.6, 0.1, 0.05  # the members share the rest
    group_draws: int = 64  # supports for each group, taken from at least twice as many
    notable_member: float = 0.1  # the inclusion probability from which it gets chains without it
    own_background: float = 0.25  # a group with this share of the background gets its own fit
    group_bar: float = 0.25  # of the usual bar for a neighbour: a test has no width to save


TUNING = Tuning()
