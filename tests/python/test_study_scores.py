"""The studies of flaws and of the lookup must not score a wrong answer as right."""

import pytest

from benchmarks import flaws, lookup

BANKS = "a needs 8 passes for an access to shared memory (bank conflicts), b needs 1.1"
BEST = {
    "across_sizes": [
        {
            "lookup": [
                {"from": {}, "below": {"n": 724}, "use": {"name": "t/n:512/block:16"}},
                {"from": {"n": 724}, "below": {}, "use": {"name": "t/n:1024/block:32"}},
            ]
        }
    ],
}


def test_only_the_first_reason_counts():
    text = f"Best: b.\nWhy a takes 1.55× as long: {BANKS}. a spills.\nOutputs were checked."
    reason = flaws.first_reason_in(text)
    assert reason == BANKS
    assert [flaw for flaw in flaws.WORDS if flaws.names_only(flaw, reason)] == ["bank conflicts"]
    assert not flaws.names_only("spills", "a spills, and has bank conflicts")
    assert flaws.first_reason_in("Best: b.") == ""


def test_a_looked_up_choice_is_set_against_the_best_at_its_own_size():
    assert lookup.looked_up(BEST, 723) == "t/n:723/block:16"
    assert lookup.looked_up(BEST, 724) == "t/n:724/block:32"
    rows = [
        {"name": f"t/n:{n}/block:{block}", "n": n, "median_ns": ns, "outcome": "measured"}
        for n, block, ns in [("700", 16, "120"), ("700", 32, "100"), ("70", 16, "10")]
    ]
    assert lookup.times_at(rows, 700, "t/n:700/block:16") == (120, 100)
    with pytest.raises(RuntimeError, match="block:32 was not measured"):
        lookup.times_at(rows, 70, "t/n:70/block:32")
