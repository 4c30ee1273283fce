"""The policy of the chains: how long they run, when they are believed, and what they may cost.

Work is counted in simple moves, of which about 15 million take a second.
"""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Stopping:
    """When a sample is believed."""

    r_hat: float = 1.03
    slow_r_hat: float = 1.08
    least_size: int = 100
    """Every statistic must meet these two, however slow the model; below this size R-hat itself is unreliable."""
    shape_r_hat: float = 1.1
    """The complex's own trace is heavy-tailed, and only has to show that chains are not frozen apart."""
    burn_in_r_hat: float = 1.15
    """Burn-in is short, so chance alone gives this much; the sample is judged again."""
    spared: float = 0.1
    """Among many statistics, chance makes this share look slower than they are; they need meet only the least rule."""
    sizes: tuple[int, int] = (500, 2000)
    small_sizes: tuple[int, int] = (3000, 8000)
    """The effective size to aim for, dear and cheap. Small spaces have heavy tails."""
    python_size: int = 400
    cheap_work: float = 4e6
    dear_work: float = 1e8
    """What a sample may cost on its way to the larger size, and to the smaller."""
    patience: float = 3e8
    """The most work that goes into a sample beyond the least acceptable one."""
    frozen_r_hat: float = 1.3
    frozen_work: float = 5e7
    """In a small space, chains that are this far apart after so long will stay so."""
    most_records: int = 8192
    """Per chain; beyond it records are thinned, which loses nothing once they are correlated."""

    def wanted_size(self, cost: float, small: bool, compiled: bool, spaces: int = 1) -> float:
        """From the work that one independent draw costs."""
        least, most = (self.python_size,) * 2 if not compiled else self.small_sizes if small else self.sizes
        return np.clip(
            self.cheap_work / spaces / cost, np.clip(self.dear_work / cost, self.least_size, least), most
        )


@dataclass(frozen=True)
class Effort:
    """The work allowed, which makes every run end."""

    fixed: float = 8e8
    per_simplex: float = 20_000
    small_factor: float = 2
    """Moves in a small space cost half as much."""
    many_factor: float = 3
    """The slowest of many statistics sets the pace."""


@dataclass(frozen=True)
class Spacing:
    """How far apart draws are."""

    correlation: float = 0.045
    """What is left between successive draws, after about one and a half autocorrelation times."""
    least_moves: float = 500
    """Between two calls from Python; fewer would save nothing beside the cost of one."""

    least_sweeps: float = 4

    def of_complexes(self, sweeps: float, sweep: float, small: bool) -> float:
        """Whole complexes may be slower than anything that was watched, and where they are few that would show."""
        return max(np.ceil(sweeps) * (1 + small), self.least_sweeps, self.least_moves / sweep)

    def sweeps(self, tau_int: float) -> float:
        """For an exponential decay. A fraction stands for a mixture of the whole numbers on either side."""
        if (decay := (tau_int - 1) / (tau_int + 1)) <= self.correlation:
            return 1.0
        whole = np.floor(np.log(self.correlation) / np.log(decay))
        return float(whole + (1 - self.correlation / decay**whole) / (1 - decay))


@dataclass(frozen=True)
class Phases:
    """When chains are taken to be in different phases, and when one is left out."""

    small_capacity: int = 60
    """With at most this many lowest simplices, chains mostly cross between phases by themselves."""
    negligible: float = 40
    """A phase this many nats lighter than another moves no mean."""
    alone: float = 1e-6
    """A phase with less weight than this leaves ln Z to the other."""
    apart: float = 0.2
    far: float = 0.25
    """Shares of the capacity: between chains that have parted, and between a fit's chains and its target."""
    most_visited: int = 1_999_000
    """The complete graph on 2,000 vertices is the largest from which a chain starts."""
    most_visited_tapered: int = 2000
    """A taper seldom leaves weight on the complete complex, so a large one is left to the rivals."""
    plain_tau_int: float = 30
    """In a small space, chains slower than this many sweeps make rare excursions, whose weight they get wrong."""
    cut: float = 0.15
    """A rival whose count is this share of the capacity from every phase's is sampled behind a cut."""
    cut_ratio: float = 2.5
    """Phases are also cut apart if one has so many times the other's count."""
    jump: float = 2
    unseen: float = 0.02
    """Nats by which the weight may change across a cut; and the share of a phase that its sample may have missed."""
    most: int = 10
    """More phases than this mean a glass, which no list of phases describes."""
    rigid: float = 1e-3
    rigid_moves: int = 2000
    """With fewer defects than this a phase is a single complex, and so many moves stand for a sweep."""
    most_filled: int = 200_000
    denser: float = 4
    """Where the complete complex is not visited, the dense start has this many times the usual count."""


@dataclass(frozen=True)
class Integration:
    """ln Z."""

    least_error: float = 0.01
    error_per_root: float = 0.004
    """The error aimed for grows with the root of the count, as that of a sample's mean energy does."""
    samples: float = 1.5
    least_work: float = 3e6
    work_per_simplex: float = 2e4
    """The most work: so many times that of the phase's sample, or if more, either of these."""
    plain: float = 0.5
    """The share of that for a single phase in one dimension, whose ln Z no θ depends on."""
    batches: int = 4
    most_waits: int = 8
    gap_errors: float = 6
    """The two directions may differ by this many errors, or one nat, before a transition is blamed."""
    most_rough: float = 3
    """In errors; beyond it the nodes have missed part of the integrand, by an unknown amount."""

    denser: float = 2
    """For the denser of two phases, the path starts at so many times its count."""
    complete: float = 0.9
    """A dimension with this share of all its simplices is integrated as a complete one with holes."""
    dilute: float = 0.3
    """With fewer defects than this, a phase's ln Z is that of its one complex and the neighbours."""
    mild: float = 2
    """In a small space, couplings stronger than this make a flat histogram the safer way."""
    anchor_error: float = 1
    """Arrangements that differ slightly from a phase's motif are not counted."""

    def tolerance(self, count: float) -> float:
        return max(self.least_error, self.error_per_root * count**0.5)


@dataclass(frozen=True)
class RivalSearch:
    """The guard against metastable chains."""

    near: float = 40
    """A rival within this many nats of ln Z, and half a nat more per simplex, may relax to outweigh it."""
    light: float = 15
    """A stuck chain this many nats lighter than the heaviest phase is left out."""
    entropy_doubt: float = 0.25
    """The share of a difference in entropy that the estimate from single moves may get wrong."""
    followed: int = 5
    """Rivals that get a chain of their own; three times as many in a small space, where that is cheap."""
    work_per_simplex: float = 3000
    sizes: tuple[int, int] = (1000, 100_000)
    """The largest rival of each kind has a simplex for so much of the chains' work, within these limits."""
    suspect: float = 100
    most_simplices: int = 3_000_000
    """A kind that looks like winning may grow so many times larger, up to this size."""
    counts_per_simplex: float = 100
    """A statistic this many times the size limit is taken to be too slow to count."""
    deepest: int = 8
    """Filling more dimensions than this passes any size limit."""
    surveyed: int = 400
    """Moves that give a phase's entropy to about a tenth."""
    beside: float = 0.3
    """A forecast rival whose statistics are this close to a phase's is that phase."""


@dataclass(frozen=True)
class Steering:
    """How a fit moves θ."""

    many: int = 30
    """With more parameters than this, a sample's covariance is too rough for Newton's method."""
    prompt_rounds: int = 4
    """A fit that takes more may be running off to a side of the hull."""
    mixture_rounds: int = 40
    rough_rounds: int = 6
    looks: tuple[int, int] = (30, 8)
    """Searches for rivals in one step: from bounds alone, and beside sampled phases."""
    gain: float = 3
    """A search that raises ln Z by fewer nats than this is the last."""
    share: float = 0.02
    """A rival that would carry this share of a target gets chains."""
    stiffest: float = 30
    """How many times stiffer than a soft one a taper is taken to be, at most, when solving for θ."""
    plain_rounds: int = 20
    plain_work: float = 4e7
    """Where a flat histogram can take over, plain chains get only this much."""
    rare: float = 0.01
    """A positive target below this is out of plain chains' reach."""
    rare_theta: float = 0.5
    """The θ for a target under 1 starts within this of 0."""
    rough_size: int = 40
    small_rough_size: int = 200
    """Effective draws for a step that is not the last."""


@dataclass(frozen=True)
class Flat:
    """Flat-histogram sampling."""

    most_lowest: int = 80
    most_simplices: int = 1100
    """A round trip takes the square of its length; this allows 13 vertices, and 10 in every dimension."""
    short: int = 130
    """A longer walk starts at the mean-field θ, since at a poor one it meets barriers that counts do not show."""
    tempered: int = 60
    coolness: tuple[float, ...] = (1, 0.5, 0.2, 0.05, 0)
    """A walk over at most so many simplices also visits H times each of these; a longer one could not afford it."""
    face_cost: float = 0.5
    """Per unit of height above a face; the bands' weights do the rest."""
    settled: float = 2.0
    """Learning ends when two round trips add less than this to a cell's log-weight."""
    stuck: float = 3
    """A crossing that takes so many round trips shows weights too far out for the present gain."""
    visits: int = 200
    """The fewest moves per cell in a stage of learning."""
    anchored: float = 0.1
    """The share of the time spent in the emptiest complex, from which ln Z is measured."""
    trips: tuple[int, int] = (6, 30)
    """For a sample that steers, and for a final one."""
    least_moves: float = 1e6
    wanted_size: int = 1000
    patience: float = 5e7
    """The work beyond which the least acceptable sample will do."""
    records: int = 16_000
    snapshots: int = 1000
    """In each part of a sample."""
    most_parts: int = 4
    kept: int = 300
    tau_int: float = 10
    """Draws come from so many snapshots, through plain chains that are taken to have this autocorrelation time."""
    rounds: int = 30
    retreats: int = 6
    """While a target is outside a sample's hull, the aim is drawn towards its centre up to so many times."""
    resolved: int = 25
    """The fewest draws from which the spread of a statistic may come, after a step."""
    longest_step: float = 6
    batches: int = 8
    usual_theta: float = 0.5
    """The next sample is taken at a θ that is shrunk where its error, from so many batches a chain, is near this."""


@dataclass(frozen=True)
class Exchanges:
    """Chains on a configuration space."""

    small: int = 60
    """With at most so many places in facets, exchanges of two may well not connect the space."""
    more: tuple[float, float] = (0.01, 0.5)
    """The share of moves that shuffle more than two places: in a large space, and in a small one."""
    longest: int = 64
    least_sweep: int = 50
    most_tabulated: int = 1000
    per_call: int = 100_000
    accepted: float = 0.5
    least_size: int = 30
    """The effective size that tells the spacing of uniform draws, where sweeps are dear."""
    ways: tuple[tuple[float, ...], ...] = ((0, 0.5, 0.8, 1), (1.5, 2, 1.5, 1))
    stage_sweeps: int = 20
    """Rival chains arrive by way of θ times each of those, for so many sweeps."""
    face_cost: float = 8
    """Per unit of height above a face, times that factor squared, for as long as it is under 1."""
    effort: float = 2
    """Times the usual work, since overlaps form and part slowly."""
    settling_share: float = 0.2
    """Of the work allowed; chains that are still apart by then are refused."""
    escort: float = 8
    stiffest: float = 0.03
    """The taper under which the first θ is found: τ times the uniform law's variance, and the greatest τ. Under a
    soft one the chain would lag behind θ, which would then swing."""
    first_rounds: int = 60
    doublings: int = 3
    first_distance: float = 0.5
    """Its rounds are made ever longer, until θ moves by less than so many standard deviations."""
    rounds: int = 30


FLAT, EXCHANGES = Flat(), Exchanges()
STOPPING, EFFORT, SPACING, PHASES = Stopping(), Effort(), Spacing(), Phases()
INTEGRATION, RIVALS, STEERING = Integration(), RivalSearch(), Steering()
