"""`compare` on made-up samples and real arrays."""

import made_up
import numpy as np
import pytest
from made_up import timed

X = np.random.default_rng(0).normal(size=(100, 100)).astype(np.float32)


@pytest.fixture
def compare(monkeypatch):
    def run(rivals=None, *, options=None, **more):
        return made_up.install(monkeypatch).compare({**(rivals or {}), **more}, **(options or {}))

    return run


def changed(place, value):
    copy = X.copy()
    copy[place] = value
    return copy


def test_the_fastest_right_rival_wins(compare):
    result = compare(
        slow=timed(3000, X.copy), wrong=timed(10, changed((99, 98), 9)), fast=timed(2000, X.copy)
    )
    assert (result.winner, [each.name for each in result]) == ("fast", ["fast", "slow"])
    assert result.verdict == "Best: fast at 2.00 µs, 1.50× as fast as slow."
    assert "wrong is wrong: its output at [99, 98] is 9.0, not" in repr(result)
    assert result["slow"].verified


def test_rivals_take_turns(compare):
    compare(a=timed(1000), b=timed(2000), options={"timer": "event"})
    assert [each["ns"] for each in made_up.taken[2:]] == [1000, 2000, 2000, 1000, 1000, 2000]


@pytest.mark.parametrize(
    ("first", "second", "verdict"),
    [
        (10_000, 10_150, "Tied for best: a, b, at 10.00 µs."),
        (10_000, 10_600, "Best: a at 10.00 µs, 1.06× as fast as b."),
        (10_000, [9000, 11_000, 14_000], "Cannot tell: a at 10.00 µs, but b cannot be ruled out."),
        (128, 128, "Cannot tell: a at 128.0 ns, but b cannot be ruled out."),
    ],
)
def test_ties_and_doubts_follow_tunes_rules(compare, first, second, verdict):
    result = compare(a=timed(first, X.copy), b=timed(second, X.copy))
    assert (result.verdict, result.winner) == (verdict, "a" if verdict.startswith("Best") else None)


def test_gaps_count_for_all_once_any_rival_has_them(compare):
    result = compare(five=timed(5000, launches=5, gaps_ns=4000), fused=timed(7000))
    assert (result.winner, result["five"].median_ns) == ("fused", 9000)
    assert result["five"].metrics["busy_ns"] == 5000
    late = timed(5000, launches=5, gaps_ns=4000, warnings=["gate_opened"])
    assert compare(five=late, fused=timed(7000)).undecided == ["five"]


@pytest.mark.parametrize(("ns", "winner"), [(500, None), (1010, None), (2000, "a")])
def test_an_unchecked_rival_never_wins_and_loses_only_on_time(compare, ns, winner):
    result = compare(a=timed(1000, X.copy), b=timed(ns))
    assert (result.winner, result.unchecked) == (winner, {"b": "it returned no array"})


def test_an_array_that_held_the_answer_proves_nothing(compare):
    out = np.empty_like(X)
    rivals = {"a": timed(2000, lambda: np.add(X, 1, out=out)), "idle": timed(1000, out)}
    assert "already held the answer of a" in compare(rivals).unchecked["idle"]
    assert "idle" in compare(rivals, options={"prepare": lambda: out.fill(np.nan)}).wrong


def test_zeros_prove_nothing(compare):
    result = compare(a=timed(2000, lambda: 0 * X), b=timed(1000, lambda: 0 * X))
    assert list(result.unchecked) == ["a", "b"]


@pytest.mark.parametrize(
    ("expected", "found", "cause"),
    [
        (X @ X, (X[:, ::-1] @ X[::-1]), None),
        (X.astype(np.float16), (X * 1.0005).astype(np.float16), None),
        (changed((0, 0), np.nan), changed((0, 0), np.nan), None),
        ({"p": X, "q": 2}, {"q": 2, "p": X.copy()}, None),
        (1000.0, 1000.001, None),
        (X, X * 1.01, "at [0, "),
        (X, changed((5, 5), np.nan), "at [5, 5] is nan"),
        (changed((0, 0), np.inf), X, "at [0, 0]"),
        (X.astype(np.float64), X.astype(np.float64) + 1e-7, "at [0, 0]"),
        (X + 1j, X + 2j, "at [0, 0, 1] is 2.0, not 1.0"),
        (np.array([2**62]), np.array([2**62 + 1]), "at [0]"),
        (X, X.ravel().copy(), "has the shape (10000,), not (100, 100)"),
        ((X, X), (X, X.T), "output 2 at [0, 1]"),
        ((X, X), X, "the number of its outputs is 1, not 2"),
    ],
)
def test_outputs_get_tunes_tolerance(compare, expected, found, cause):
    result = compare(a=timed(1000, expected), b=timed(2000, found))
    assert cause in result.wrong["b"] if cause else (result.wrong, result.unchecked) == ({}, {})


def test_a_tolerance_can_be_given(compare):
    rivals = {"a": timed(1000, X), "b": timed(2000, X * 1.01)}
    assert not compare(rivals, options={"rtol": 0.02}).wrong
    with pytest.raises(ValueError, match="two or more rivals"):
        compare(a=timed(1000))
