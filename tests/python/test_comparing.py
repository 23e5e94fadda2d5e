"""How `compare` ranks and words, on made-up samples. test_checking.py has what it accepts."""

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


def test_the_fastest_right_rival_wins(compare):
    result = compare(
        slow=timed(3000, X.copy), wrong=timed(10, lambda: 2 * X), fast=timed(2000, X.copy)
    )
    assert (result.winner, [each.name for each in result]) == ("fast", ["fast", "slow"])
    assert result.verdict == "Best: fast at 2.00 µs, 1.50× as fast as slow."
    assert "wrong is wrong: 100% (" in repr(result)
    assert result["slow"].verified


def test_heavy_rivals_are_ranked_by_a_lasting_load(compare):
    rivals = {
        "hungry": timed(170e3, X.copy, sustained_ns=210e3),
        "frugal": timed(180e3, X.copy, sustained_ns=190e3),
        "slow": timed(300e3, X.copy, sustained_ns=330e3),
    }
    result = compare(rivals)
    assert result.verdict == (
        "Best: frugal at 190.0 µs and 0.14 J in a loop that lasts, 1.11× as fast as hungry. "
        "In a short burst, hungry would win instead, at 170.0 µs."
    )
    assert [each.sustained_ns for each in result] == [190e3, 210e3, None]
    assert result["frugal"].median_ns == 180e3
    assert "sustained" in repr(result)
    assert compare(rivals, options={"sustained": False}).winner == "hungry"


@pytest.mark.parametrize(
    ("ns", "options", "loads"), [(5e3, {}, 0), (170e3, {"cold": True}, 0), (170e3, {}, 1)]
)
def test_others_get_no_load_unless_the_leader_is_heavy(compare, ns, options, loads):
    leader, second = timed(ns, X.copy), timed(1.1 * ns, X.copy)
    assert compare(a=leader, b=second, options=options).winner == "a"
    assert (leader.facts["loads"], second.facts["loads"]) == (loads, 0)


def test_rivals_take_turns(compare):
    compare(a=timed(1000), b=timed(2000), options={"timer": "event"})
    assert [ns for _, ns in made_up.rounds_taken] == [1000, 2000, 2000, 1000, 1000, 2000]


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


def test_nobody_wins_against_a_reference_that_cannot_be_checked(compare):
    result = compare(
        random=timed(4000, lambda: np.random.random(99)), zeros=timed(1000, np.zeros(99))
    )
    assert (result.winner, result.eager_winner) == (None, None)
    assert result.verdict == "Cannot tell: zeros is the fastest, at 1.00 µs, but is not checked."


def test_a_launch_bound_winner_is_set_beside_the_one_in_eager_use(compare):
    quick = timed(39_000, X.copy, host_ns=100_000)
    result = compare(quick=quick, plain=timed(45_000, X.copy, host_ns=50_000))
    assert (result.winner, result.eager_winner, result.launch_bound) == (
        "quick",
        "plain",
        ["quick"],
    )
    assert result.verdict.endswith(
        "But quick is launch-bound. In eager use, best: plain at 50.00 µs, 2.00× as fast as quick."
    )


def test_a_wrong_rivals_time_can_be_asked_for_and_never_wins(compare):
    rivals = {"right": timed(2000, X.copy), "wrong": timed(10, lambda: 2 * X)}
    with pytest.raises(KeyError, match="time_wrong=True"):
        compare(rivals)["wrong"]
    result = compare(rivals, options={"time_wrong": True})
    assert (result["wrong"].median_ns, result["wrong"].verified) == (10, False)
    assert (result.winner, [each.name for each in result]) == ("right", ["right"])
    assert "wrong (wrong)" in repr(result)


def test_every_row_has_its_error(compare):
    result = compare(a=timed(1000, X.copy), b=timed(2000, lambda: X * np.float32(1 + 2**-15)))
    assert result["b"].metrics["relative_error"] == pytest.approx(2**-15, rel=0.01)
    assert [line.split()[-2:] for line in repr(result).splitlines()[1:]] == [
        ["error", "rival"],
        ["0", "a"],
        ["3.1e-05", "b"],
    ]


def test_a_reference_is_not_raced_and_may_be_wider(compare):
    reference = timed(1, lambda: X.astype(np.float64))
    rivals = {"a": timed(1000, X.copy), "wide": timed(500, lambda: X.astype(np.float64))}
    result = compare(rivals, options={"reference": reference})
    assert (result.winner, reference.facts["rounds"]) == ("a", 0)
    assert result.wrong == {"wide": "its output is of type float64, not float32"}
    nothing_right = compare(a=timed(1000, lambda: -X), options={"reference": reference})
    assert (nothing_right.verdict, nothing_right.winner) == ("No rival is right.", None)
    assert "a is wrong" in repr(nothing_right)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"inputs": X}, "inputs must be a function"),
        ({"inputs": lambda: None}, "must return the arguments"),
        ({"gradients": True}, "needs inputs="),
        ({"atol": -1}, "atol must be 0 or more"),
    ],
)
def test_bad_options_are_named(compare, options, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        compare(a=timed(1000), b=timed(1000), options=options)
    with pytest.raises(ValueError, match="two or more rivals"):
        compare(a=timed(1000))
