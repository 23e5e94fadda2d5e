"""A shared CPU core slows one side of a pair by up to twice, which would drown a small change."""

from launchbench_report.model import Row

RowPair = tuple[Row, Row]

# Fewer slow samples than this hardly move a median.
_MOST_SHARED_PERCENT = 30
# While there are fewer, all the pairs are the better evidence.
_FEWEST_PAIRS = 5
# A verdict among hundreds of cases takes this many, so the rounds must be likely to give them.
_FEWEST_PAIRS_AT_THE_END = 10


def _had_a_core_alone(row: Row) -> bool:
    return row.metrics.get("shared_core_percent", 0) <= _MOST_SHARED_PERCENT


def without_shared_cores(pairs: list[RowPair], rounds: int) -> list[RowPair]:
    """A run whose partner was on a shared core is paired with the other side's next one instead.

    The choice rests on a test of the core and not on the times, so it favours neither side.
    """
    unshared = []
    waiting_old = waiting_new = None
    for old, new in pairs:
        if _had_a_core_alone(old):
            waiting_old = old
        if _had_a_core_alone(new):
            waiting_new = new
        if waiting_old and waiting_new:
            unshared.append((waiting_old, waiting_new))
            waiting_old = waiting_new = None
    likely_at_the_end = len(unshared) * rounds / len(pairs)
    are_enough = len(unshared) >= _FEWEST_PAIRS and likely_at_the_end >= _FEWEST_PAIRS_AT_THE_END
    return unshared if are_enough else pairs
