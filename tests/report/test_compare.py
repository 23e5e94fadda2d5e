import itertools
import json
from dataclasses import replace

import numpy as np
import pytest
from generated import case, noisy, write
from programs import DATA, ROOT

from benchmarks.regressions import caught, slowed, tally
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
    seen = cases["noisy"]["detectable_percent"]
    assert f"up to +{seen:.0f}% could have been missed" in cases["noisy"]["detail"]
    assert "the timer is too coarse" in cases["tick"]["detail"]
    assert (result["only_old"], result["only_new"]) == (["a/b/gone"], ["a/b/<new>|"])
    assert "GPU differs" in report("compare", *folders).stdout
    assert r"- a/b/\<new\>\|" in report("compare", *folders, "--format", "markdown").stdout


def test_a_change_of_the_hosts_clock_is_named_with_its_effect(report, tmp_path):
    def run(name, **clock):
        return write(tmp_path / name, [case("a/b", steady(100), **clock)])

    fast = run("fast", host_clock_mhz=3000)
    slow = run("both/1", host_clock_mhz=2500)
    said = report("compare", fast, slow).expect(0).stdout
    assert "the host's clock differs: 3000 MHz before, 2500 MHz now" in said
    assert "on the host by +20%" in said
    run("both/2", host_clock_mhz=3500)
    for alike in (tmp_path / "both", run("near", host_clock_mhz=2950), run("unknown")):
        assert "clock differs" not in report("compare", fast, alike).expect(0).stdout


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
    runs = load_all(sorted((DATA / "repeated_runs").iterdir()))
    even, odd = pooled(runs[::2]), pooled(runs[1::2])
    pairs = [*itertools.pairwise(runs), (even, odd), (odd, even)]
    assert tally(pairs) == {"false alarms": 0, "kernel": 5, "enqueue": 5}


def warned(row, warning):
    return row | {"warnings": [warning]}


KERNEL = case("a/b/n:1", steady(5000), "kernel")
OTHER = case("a/c", steady(100))


@pytest.mark.parametrize(
    ("old", "new", "context", "cause"),
    [
        (KERNEL, case("a/b/n:1", [], "kernel", "skipped", "lost"), {"complete": False}, "(lost)"),
        (KERNEL, case("a/b/n:1", [], "kernel", "skipped", "no memory"), {}, "skipped now"),
        (KERNEL, KERNEL, {"complete": False}, "not every repetition ran"),
        (KERNEL, KERNEL | {"timer": "event"}, {}, "by kernel before, event now"),
        (KERNEL, warned(KERNEL, "debug_build"), {}, "kernel with debug_build now"),
        (warned(KERNEL, "gpu_shared"), KERNEL, {}, "shared the GPU before"),
        (KERNEL, warned(KERNEL, "gpu_shared"), {}, "shared the GPU now"),
        (case("a/b", [100]), case("a/b", [150]), {}, "one repetition"),
        (case("a/b", [0] * 3), case("a/b", steady(9)), {}, "one time is zero"),
        (case("a/b", steady(100)), case("a/b", [99, 700, 900]), {}, "repetitions overlap"),
        (case("a/b", [1, 30, 900]), case("a/b", [1, 30, 900]), {}, "too noisy to show"),
    ],
)
def test_what_could_not_fail_does_not_pass(report, pair, old, new, context, cause):
    result = report("compare", *pair([old, OTHER], [new, OTHER], **context)).expect(2)
    assert cause in result.stderr
    assert "No regression found" not in result.stdout


def test_a_pass_says_in_its_last_line_what_it_could_have_missed(report, pair):
    noisy = case("a/b", [80, 100, 120])
    last_line = report("compare", *pair([noisy], [noisy])).expect(0).stdout.splitlines()[-1]
    assert last_line.startswith("No regression found")
    assert "1 undecided; a slowdown of up to about" in last_line


def test_a_regression_outranks_a_doubt_and_a_subset_passes(report, pair, tmp_path):
    old, new = pair([KERNEL, OTHER], [case("a/c", steady(200))], complete=False)
    assert "is incomplete" in report("compare", old, new).expect(1).stdout
    subset = write(tmp_path / "subset", [OTHER])
    assert "1 only in the old results" in report("compare", old, subset).expect(0).stdout


def test_a_csv_shows_that_its_run_was_cut_short(report, tmp_path):
    header = "name,outcome,median_ns,ci_low_ns,ci_high_ns,note\na,measured,100,99,101,\n"
    (tmp_path / "cut.csv").write_text(header + "b,skipped,,,,no usable GPU: it was lost\n")
    assert "it was lost" in report("compare", *[tmp_path / "cut.csv"] * 2).expect(2).stderr


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ([100], [1000]),
        (steady(100) * 3, [1500, *steady(150) * 3]),
        ([1000, *steady(100) * 3], steady(150) * 3),
        (steady(100), [150, 150.1, 1500]),
        ([40, 100, 110], [400, 1000, 1100]),
    ],
)
def test_neither_one_repetition_nor_a_wild_one_hides_a_slowdown(report, pair, old, new):
    report("compare", *pair([case("a/b", old)], [case("a/b", new)])).expect(1)


def test_pooling_hides_no_slowdown_behind_a_skip_or_a_flaky_baseline(report, tmp_path):
    write(tmp_path / "old/1", [case("a/b", steady(100)), OTHER])
    write(tmp_path / "old/2", [case("a/b", [], outcome="crashed"), OTHER])
    write(tmp_path / "new/1", [case("a/b", steady(200)), OTHER])
    write(tmp_path / "new/2", [case("a/b", [], outcome="skipped"), OTHER])
    assert "+100.0%" in report("compare", tmp_path / "old", tmp_path / "new").expect(1).stdout


@pytest.mark.parametrize("stated", [False, True])
def test_axes_in_another_order_are_the_same_case(report, pair, stated):
    def row(level, *axes):
        name = "a/b/" + "/".join(f"{axis}:2" for axis in axes)
        fields = {"axes": [{"name": axis, "value": 2} for axis in axes]} if stated else {}
        return [case(name, steady(level)) | fields]

    assert "+50.0%" in report("compare", *pair(row(100, "n", "T"), row(150, "T", "n"))).stdout


@pytest.mark.parametrize(
    ("tick", "new", "verdict"),
    [
        ({}, 3072, "slower"),
        ({}, 2048, "same"),
        ({"resolution_ns": 1024}, 3072, "undecided"),
        ({"resolution_ns": 1024}, 2048, "undecided"),
        ({"resolution_ns": 1024}, 8192, "slower"),
    ],
)
def test_the_tick_is_the_files_own_or_else_32_ns(report, pair, tick, new, verdict):
    folders = pair(*([case("a/b", [ns] * 3, "kernel", **tick)] for ns in (2048, new)))
    result = json.loads(report("compare", *folders, "--format", "json").stdout)
    assert result["counts"] == {verdict: 1}


def test_a_lone_slowdown_of_the_published_run_is_caught():
    run = load(ROOT / "reports/h100/results.json")
    assert caught([(run, run)], 10) == {"GPU": 1, "host": 1}
    doubled = caught([(run, run)], 2)
    assert doubled["GPU"] >= 0.99
    assert doubled["host"] >= 0.9

    # `caught` slows every case at once, which must give each the verdict that it gets alone.
    together = compare(run, replace(run, rows=[slowed(row, 2) for row in run.rows]), 3).changes
    for index in range(0, len(run.rows), 37):
        rows = [slowed(row, 2) if i == index else row for i, row in enumerate(run.rows)]
        assert (
            compare(run, replace(run, rows=rows), 3).changes[index].verdict
            == together[index].verdict
        )


@pytest.mark.parametrize(
    ("before", "now", "code"), [(3.0, 3.0, 0), (0.3, 3.0, 0), (None, 3.0, 1), (0.3, 0.3, 1)]
)
def test_the_scheduler_excuses_only_a_call_that_sleeps_in_both_runs(
    report, pair, before, now, code
):
    def run(level, wakeups):
        return [case("a/b", steady(level), **({"wakeups_per_call": wakeups} if wakeups else {}))]

    report("compare", *pair(run(33_000, before), run(66_000, now))).expect(code)


@pytest.mark.parametrize(
    ("now", "changed"),
    [("5.05~0.1 7~0", False), ("5.05~0.1", False), ("6~0.1 7~0", True), ("5~0.1 8~0", True)],
)
def test_a_changed_output_is_warned_of(report, pair, now, changed):
    old, new = ([OTHER | {"output_fingerprint": sums}] for sums in ("5~0.1 7~0", now))
    assert ("the output changed" in report("compare", *pair(old, new)).stdout) == changed
