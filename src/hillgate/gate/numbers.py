"""Every number that the gate's decisions depend on. benchmarks/noise.py measures their effect."""

from math import inf
from typing import NamedTuple


class Look(NamedTuple):
    """After so many tries, a question is cleared under `floor`, and has fallen from `proof`."""

    tries: int
    floor: float
    proof: float


# The share of its chance to pass that a case may keep when it falls: broken, badly hurt, or
# slightly hurt. The last one matters only to the whole suite.
FALLS = (0.01, 0.3, 0.84)

# Each look costs a round, so there are few. The floor rises to meet the proof, which ends every
# question. Odds of n come by chance at most once in n times, however often one looks.

# Against history, to choose what the control is asked. It convicts nobody, so low odds will do,
# but one slip is not worth setting up the control for.
SCREEN = (Look(1, 1.5, inf), Look(2, 2, inf), Look(3, 2.5, 20), Look(4, 4.5, 10), Look(7, 7, 7))
# Against the control. A pair that only the control passes doubles the odds, so a complete break
# of a case that always passes takes 12 pairs. Odds of 1, as when both sides always fail, clear.
PAIRS = (Look(8, 1.05, 3000), Look(14, 1.05, 3000), Look(28, 5, 2000), Look(48, 1000, 1000))
# Against history alone. Every case is asked, not only suspects, so the proof is higher.
HISTORY = (
    Look(1, 2, 20_000),
    Look(2, 2, 20_000),
    Look(5, 4, 20_000),
    Look(11, 30, 20_000),
    Look(24, 3000, 3000),
)


class Stages(NamedTuple):
    screen: tuple[Look, ...]
    pairs: tuple[Look, ...]
    history: tuple[Look, ...]


FALL = Stages(SCREEN, PAIRS, HISTORY)
# One try that keeps a habit ends its question, so these have no use for floors, and the first
# looks take one try each. Four misses go to the control, which must keep the habit 6 times in 7,
# or 8 in 12, and clears it by missing twice. History alone takes 16 misses after 5 tries, since a
# case has many habits, and 5 after 20.
HABIT = Stages(
    tuple(Look(tries, 0, inf) for tries in (1, 2, 3, 4)),
    (Look(2, 1.05, inf), Look(7, 1.05, 30), Look(12, 1.05, 100), Look(20, 1.05, 1000)),
    tuple(Look(tries, 0, 20_000) for tries in (1, 2, 3, 4, 5, 9, 16)),
)
# On the base a habit is only replaced, for which the tries that start a new one are enough.
RENEWAL = HABIT._replace(history=HABIT.history[:5])
# Most of what five tries share is no rule, so one good and one bad try are imagined.
HABIT_PRIOR = (1.0, 1.0)
# Each further look at a shift tries every case, and several are asked, so the first floor is high.
SHIFT = Stages(
    (Look(1, 30, 30),),
    (Look(1, 1.05, 3000), Look(8, 5, 1000), Look(14, 20, 1000), Look(28, 300, 300)),
    (Look(1, 30, 100_000), Look(5, 300, 20_000), Look(11, 20_000, 20_000)),
)
# An improvement blocks nothing, so it needs less proof, and only a surprising one is followed up.
RISE = (Look(1, 10, inf), Look(2, 10, 200), Look(5, 12, 200), Look(14, 40, 200), Look(32, 200, 200))
# From these odds on, a question about the whole suite stands even if its tries cannot be had, and a
# case that the control cleared is called drifted.
SUSPECT_ODDS = 30
# Against a run that `accept --all` recorded. That has one try a case, so there is one look.
ACCEPTED = (Look(1, 30, 30),)
# It stores each mean's change to four digits, with a 95% margin. A later run has noise of its own,
# and is allowed enough margins that chance seldom exceeds them.
ROUNDING, MARGINS = 0.001, 2
# In a suite of more cases than this, one case's proof grows in step, so false alarms do not.
CASES_AT_PLAIN_PROOF = 100

# Blame asks whether a finding still stands on a tree with some hunks undone: at a glance, and more
# carefully where that led nowhere. benchmarks/blame.py measures these five.
BLAME_GLANCE = (Look(1, 1, 1),)
BLAME_CHECK = (Look(2, 0.5, inf), Look(4, 3, 300), Look(7, 20, 100), Look(10, 50, 50))
# Its proof: such a tree beats the pull request's side by side. A complete break takes 8 pairs.
BLAME_PAIRS = (Look(8, 1.5, 100), Look(12, 3, 100), Look(18, 8, 100), Look(28, 100, 100))
# And each case that it names does better there than it did, and is not left worse than the base.
BLAME_RISE = (Look(2, 0.5, 30), Look(4, 2, 30), Look(8, 5, 30), Look(14, 30, 30))
BLAME_CURED = (Look(2, 1, inf), Look(6, 10, 1000), Look(14, 100, 100))

# Re-runs, the control's included. With its first try a case costs at most 20 calls on average.
BUDGET_PER_CASE = 19
# Enough to take four suspects to the last look, however small the suite.
LEAST_BUDGET = 400
# Improvements get tries only while this share of the budget is left for regressions. The same
# goes for habits, as long as a regression is in question.
KEPT_FOR_FALLS = 0.5
# A case is given up once this many of its tries on one side were errors or cached copies.
MOST_WASTED_TRIES = 3
# Three tries see a fault that shows 30% of the time in two runs out of three.
CRITICAL_TRIES = 3

# A history is long enough to prove a break in a few tries, and short enough to follow the agent.
HISTORY_LENGTH = 20
# A new history starts with this many tries.
FIRST_HISTORY = 5
# A slide is measured from a history's first tries, which a slide that begins at once has not
# touched, and from its first full length, which says more.
ANCHOR_LENGTHS = (FIRST_HISTORY, HISTORY_LENGTH)
# An anchor cannot be tried again, and a slide blocks no pull request, so it needs less proof.
SLIDE_SCALE = 0.2
# Tries in each base run while a history is not full, so that ten runs fill it.
FILLING_TRIES = 2
# The history before a fall is kept for this many base runs, which outlasts most outages.
DOUBT_RUNS = 5
# Imagined passes and failures, where there is no suite to fit them to: probably good, and easily
# outweighed.
DEFAULT_PRIOR = (1.0, 0.25)
# Bounds on a fitted prior, so that neither a history nor the suite is ever taken for certain: the
# fewest imagined passes or failures, and the most of both together.
PRIOR_LEAST, PRIOR_MOST = 0.1, 4

# A score has collapsed once it loses this share of its range, or of itself if it has none.
COLLAPSE = 0.3
# Where scores use only a part of their range, half as much will do, if it is this share of them.
COLLAPSE_OF_ITSELF = 0.55
# A mean must lose this share of its metric's range to matter, or of itself if there is none.
LEAST_OF_RANGE, LEAST_OF_MEAN = 0.05, 0.1
# Lets 0.7 count as 0.3 below 1.0, whatever floating point makes of it.
TOLERANCE = 1e-9

# For the smallest drop that a report says it could see, in standard deviations: the level of the
# suite's test, and a power of four in five.
LEVEL_Z, POWER_Z = 2.65, 0.84

# A longer argument or word is text that the model wrote, and seldom the same twice.
SHORT_CHARS = 80
# Of one case's arguments and facts, no more are stored.
MOST_MARKS = 60
# Fewer different prompts than this may get one and the same answer by chance.
LEAST_ALIKE = 3
# A shift of fewer cases is those cases' own difference.
LEAST_SUITE = 5
# Length and steps must move by about this share of themselves. Refusals and the use of one tool
# must move by this share of all tries.
SHIFT_OF_ITSELF, SHIFT_OF_TRIES = {"length": 0.15, "steps": 0.1}, 0.1
