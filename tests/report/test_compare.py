import itertools
import json

import numpy as np
import pytest
from generated import case, noisy, write
from programs import DATA

from benchmarks.gate import tally
from launchbench_report.compare import compare
from launchbench_report.load import load, load_all
from launchbench_report.pool import pooled


def steady(level):
    return [level * 0.999, level, level * 1.001]


@pytest.fixture
def pair(tmp_path):
    def folders(old, new, **context):
        return write(tmp_path / "old", old), write(tmp_path / "new", new, **context)

    return folders


def test_each_verdict_and_format(report, pair):
    old = [
        case(f"a/b/{name}", steady(100)) for name in ("slower", "faster", "same", "broken", "gone")
    ]
    old += [case("a/b/noisy", [80, 100, 120]), case("a/b/once", [100])]
    old += [case("a/b/tick", [640] * 3, "kernel"), case("a/b/stand_in", steady(100), "kernel")]
    new = [
        case(f"a/b/{name}", steady(ns))
        for name, ns in (("slower", 120), ("faster", 80), ("same", 101))
    ]
    new += [
        case("a/b/noisy", [90, 115, 130]),
        case("a/b/once", [200]),
        case("a/b/<new>|", steady(1)),
    ]
    new += [case("a/b/tick", [672] * 3, "kernel"), case("a/b/stand_in", steady(300), "graph")]
    new += [case("a/b/broken", [], outcome="crashed")]
    folders = pair(old, new, gpu="Other GPU")

    result = json.loads(report("compare", *folders, "--format", "json").expect(1).stdout)
    cases = {entry["name"].removeprefix("a/b/"): entry for entry in result["cases"]}
    assert {name: entry["verdict"] for name, entry in cases.items()} == {
        "slower": "slower",
        "faster": "faster",
        "same": "same",
        "noisy": "undecided",
        "once": "undecided",
        "tick": "undecided",
        "stand_in": "not compared",
        "broken": "newly failing",
    }
    assert "repetitions of each would settle it" in cases["noisy"]["detail"]
    assert (result["only_old"], result["only_new"]) == (["a/b/gone"], ["a/b/<new>|"])
    assert "GPU differs" in report("compare", *folders).stdout
    assert r"- a/b/\<new\>\|" in report("compare", *folders, "--format", "markdown").stdout


def test_a_busy_host_is_not_a_regression_but_a_raised_floor_is(report, tmp_path):
    def run(name, level, fastest):
        row = case("a/b", noisy(np.random.default_rng(1), level, 0.08, 30)) | {"min_ns": fastest}
        return write(tmp_path / name, [row])

    old = run("old", 3600, 2600)
    assert "alternate the runs" in report("compare", old, run("busy", 4300, 2650)).expect(0).stdout
    report("compare", old, run("slower", 4300, 3100)).expect(1)
    report("compare", old, run("long_tail", 7000, 2600)).expect(1)


def test_a_folder_of_runs_is_pooled(report, tmp_path):
    for side, level in (("old", 100), ("new", 150)):
        for number, time in enumerate(steady(level)):
            write(tmp_path / side / str(number), [case("a/b", [time])])
    assert "+50.0%" in report("compare", tmp_path / "old", tmp_path / "new").expect(1).stdout
    write(tmp_path / "new/other", [case("a/b", [1])], gpu="Other GPU")
    assert "mixes" in report("compare", tmp_path / "old", tmp_path / "new").expect(2).stderr


def test_threshold_decides_the_exit_code(report, pair):
    folders = pair([case("a/b", steady(100))], [case("a/b", steady(108))])
    report("compare", *folders).expect(1)
    assert "1 same" in report("compare", *folders, "--threshold", 10).expect(0).stdout


@pytest.mark.parametrize("new", [case("c/d", steady(1)), case("a/b", [], outcome="skipped")])
def test_nothing_in_common_is_an_error(report, pair, new):
    assert "no case" in report("compare", *pair([case("a/b", steady(1))], [new])).expect(2).stderr


def test_many_cases_do_not_raise_the_false_alarm_rate(tmp_path):
    random = np.random.default_rng(1)

    def run(number):
        cases = [case(f"a/b/i:{i}", noisy(random, 3000, 0.1, 5)) for i in range(200)]
        return load(write(tmp_path / str(number), cases) / "results.json")

    comparisons = [compare(run(2 * i), run(2 * i + 1), 0) for i in range(60)]
    alarms = sum(
        any(c.verdict in ("slower", "faster") for c in each.changes) for each in comparisons
    )
    assert alarms <= 6


def test_real_runs_pass_and_their_planted_slowdowns_do_not():
    runs = load_all(sorted((DATA / "gate").iterdir()))
    even, odd = pooled(runs[::2]), pooled(runs[1::2])
    pairs = [*itertools.pairwise(runs), (even, odd), (odd, even)]
    assert tally(pairs) == {"false alarms": 0, "kernel": 5, "enqueue": 5}
