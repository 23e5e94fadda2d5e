"""The advice benchmark must notice each target that is missed."""

import math
from dataclasses import replace

import pytest

from benchmarks.advice import Score, misses

GOOD = Score("gpu_bound", "graph", 100, 105, 140, 100, 98, math.nan, 2000, 2100)


@pytest.mark.parametrize(
    ("planted", "missed"),
    [
        ({}, []),
        ({"reported_step_ns": 111}, ["step within 10%"]),
        ({"predicted_step_ns": 85}, ["prediction within 10%"]),
        ({"predicted_step_ns": math.nan}, ["prediction within 10%", "prediction within 25%"]),
        ({"promised_step_ns": 94}, ["no empty promise"]),
        ({"advise_ms": 3300}, ["adds under 1 s + 10%"]),
    ],
)
def test_a_planted_miss_is_found(planted, missed):
    found = misses([replace(GOOD, **planted)])
    assert [target for target, programs in found.items() if programs] == missed
