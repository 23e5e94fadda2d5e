"""The advice benchmark must notice each target that is missed."""

import math
from dataclasses import replace

import pytest

from benchmarks.advice_scores import Score, misses

GOOD = Score("gpu_bound", "graph", 100, 1.04, 105, math.nan, 1.02, 1, 1, 1990, 2000, 2000, 2100)


@pytest.mark.parametrize(
    ("planted", "missed"),
    [
        ({}, []),
        ({"true_gain": 1.2}, ["gain within 10%"]),
        ({"run_gain": math.nan}, ["gain within 10%", "gain within 25%"]),
        ({"most_promised": 1.11}, ["no empty promise"]),
        ({"slowed_by": 1.06}, ["slowed by at most 5%"]),
        ({"reported_step_ns": 111}, ["step within 10%"]),
        ({"account_ms": 1940}, ["account within 2%"]),
        ({"advise_ms": 3300}, ["adds under 1 s + 10%"]),
    ],
)
def test_a_planted_miss_is_found(planted, missed):
    found = misses([replace(GOOD, **planted)])
    assert [target for target, programs in found.items() if programs] == missed
