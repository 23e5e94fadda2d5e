"""Signed and wider values, which show faults that `rand` and `randn` hide.

Only an array that looks like plain noise is widened. Any other has been shaped on purpose, as
probabilities, scales and masks are, and a right kernel may rely on that.
"""

import math
from collections.abc import Iterator

from launchbench._native import Facts, Way
from launchbench.checking.arrays import Arrays

Ways = dict[str, tuple[Way, float]]
# Fewer values say too little about how they were drawn.
FEWEST_VALUES = 64
# It takes a normal variable's largest values to about 16, as for `tune`.
NORMAL_FACTOR = 4.0


def _is_uniform(facts: Facts, count: int) -> bool:
    """Between 0 and 1."""
    spans_it = 0 < facts.least < 0.1 and 0.9 < facts.most <= 1
    return spans_it and abs(facts.sum / count - 0.5) < 0.15


def _is_normal(facts: Facts, count: int) -> bool:
    has_tails = facts.least < -1.75 and facts.most > 1.75
    return has_tails and abs(math.sqrt(facts.sum_of_squares / count) - 1) < 0.2


def widenings(arrays: Arrays) -> Iterator[Ways]:
    """From the boldest to the mildest, for a reference that may not accept them all."""
    uniform, normal = [], []
    for name, array in arrays.items():
        facts = array.memory.facts()
        count = array.memory.count - facts.zeros
        if count < FEWEST_VALUES or facts.not_finite or not facts.fractions:
            continue
        if _is_uniform(facts, count):
            uniform.append(name)
        elif _is_normal(facts, count):
            normal.append(name)
    if uniform or normal:
        scaled: Ways = dict.fromkeys(normal, (Way.scaled, NORMAL_FACTOR))
        yield dict.fromkeys(uniform, (Way.signed_wide, 0.0)) | scaled
    if uniform:
        yield dict.fromkeys(uniform, (Way.signed_narrow, 0.0))
        yield dict.fromkeys(uniform, (Way.positive_wide, 0.0))
