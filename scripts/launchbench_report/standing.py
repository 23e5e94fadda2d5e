"""How one case of a run stands against another, for the findings."""

import math
import statistics
from collections.abc import Sequence
from enum import Enum

from launchbench_report.conditions import way_of_timing
from launchbench_report.model import Row

# "No difference" is said only where the intervals rule out one of this size.
_NEGLIGIBLE = math.log(1.1)


class Standing(Enum):
    """Each value completes a sentence such as "At 32 elements ..."."""

    FASTER = "it is faster"
    SLOWER = "it is slower"
    SAME = "there is no difference"
    TOO_NOISY = "it is too noisy to tell"
    OTHER_TIMER = "the times are from different timers, and cannot be compared"

    @property
    def is_clear(self) -> bool:
        return self in (Standing.FASTER, Standing.SLOWER)

    @property
    def in_brief(self) -> str:
        """To stand where a figure would."""
        return {
            Standing.FASTER: "faster",
            Standing.SLOWER: "slower",
            Standing.SAME: "no difference",
            Standing.TOO_NOISY: "too noisy to tell",
            Standing.OTHER_TIMER: "not timed alike",
        }[self]


def standing(row: Row, other: Row, across_timers: bool = False) -> Standing:
    if row is other:
        return Standing.SAME
    if not across_timers and way_of_timing(row) != way_of_timing(other):
        return Standing.OTHER_TIMER
    if not row.overlaps(other):
        return Standing.FASTER if row.median < other.median else Standing.SLOWER
    if not (row.low > 0 and other.low > 0):
        return Standing.TOO_NOISY
    doubt = math.hypot(*(math.log(each.high / each.low) / 2 for each in (row, other)))
    largest = abs(math.log(row.median / other.median)) + doubt
    return Standing.SAME if largest <= _NEGLIGIBLE else Standing.TOO_NOISY


def timed_alike(rows: Sequence[Row]) -> list[Row]:
    """Those that were timed as most of them were."""
    usual = statistics.mode(map(way_of_timing, rows)) if rows else ""
    return [row for row in rows if way_of_timing(row) == usual]
