import numpy as np
import pytest
from generated import case, noisy, write
from programs import DATA


def node(folder, random, slowdown=1.0, level=1.0, extra=None, **context):
    cases = [
        case("kernel/add", noisy(random, 60_000 * level * slowdown, 0.004, 3), "kernel"),
        case("launch/overhead", noisy(random, 3000 * level, 0.08, 3)),
        extra or case("sync/mode", noisy(random, 9000 * level, 0.08, 3)),
    ]
    write(folder, cases, host_name=folder.name, **context)


def test_one_slow_node_among_a_thousand_generated_ones(report, tmp_path):
    random = np.random.default_rng(1)
    for number in range(1000):
        slowdown = 1.15 if number == 417 else 1.0
        model = {"gpu": "Generated fast GPU", "level": 0.7} if number % 2 == 0 else {}
        node(tmp_path / f"node{number:04}", random, slowdown, **model)
    lines = report("fleet", tmp_path).expect(1).stdout.splitlines()
    assert lines[:3] == [
        "Generated fast GPU: 500 nodes, 0 outliers",
        "Generated GPU: 500 nodes, 1 outlier",
        "  node0417 stands out in 1 case",
    ]
    assert lines[3].startswith("    kernel/add: +1")
    assert len(lines) == 4


def test_incomplete_nodes_are_listed_and_a_failing_one_stands_out(report, tmp_path):
    random = np.random.default_rng(2)
    for name in "abcd":
        node(tmp_path / name, random)
    node(tmp_path / "stopped", random, extra=case("sync/mode", [], outcome="skipped"))
    for name, file in (("killed", "journal.jsonl"), ("damaged", "results.json")):
        (tmp_path / name).mkdir()
        (tmp_path / name / file).write_text("{")
    listing = report("fleet", tmp_path).expect(2).stdout
    for part in ("stopped: lacks 1 case", "did not finish", "cut short"):
        assert part in listing.partition("Incomplete:")[2]

    node(tmp_path / "faulty", random, extra=case("sync/mode", [], outcome="crashed", note="SIGBUS"))
    assert "sync/mode: crashed: SIGBUS" in report("fleet", tmp_path).expect(1).stdout


def test_real_runs_of_one_drifting_machine_have_no_outlier(report):
    assert (
        "4 nodes, 0 outliers"
        in report("fleet", *(DATA / "repeated_runs").iterdir()).expect(0).stdout
    )


@pytest.mark.parametrize("nodes", [4, 5, 40])
def test_a_slow_half_stands_out(report, tmp_path, nodes):
    random = np.random.default_rng(3)
    for number in range(nodes):
        node(tmp_path / f"node{number:02}", random, level=1 + number % 2)
    listing = report("fleet", tmp_path).expect(1).stdout
    assert [n for n in range(nodes) if f"node{n:02} stands" in listing] == list(range(1, nodes, 2))


USUAL = case("sync/mode", [8990, 9000, 9010])
CRASHED = case("sync/mode", [], outcome="crashed", note="SIGBUS")


@pytest.mark.parametrize(
    ("last_cases", "code", "cause"),
    [
        ([USUAL] * 3, 0, "0 outliers"),
        ([USUAL, CRASHED] * 2, 1, "SIGBUS"),
        ([CRASHED] * 4, 2, "no node could measure 1 case"),
        ([USUAL] * 2, 2, "needs 3"),
        ([*[USUAL] * 3, USUAL | {"timer": "event"}], 2, "by event, and the others by host"),
        ([*[USUAL] * 3, USUAL | {"warnings": ["gpu_shared"]}], 2, "shared its GPU"),
        ([USUAL, *[case("sync/mode", [], outcome="skipped")] * 3], 2, "lacks 1 case"),
    ],
)
def test_a_fleet_passes_only_when_it_could_have_failed(report, tmp_path, last_cases, code, cause):
    random = np.random.default_rng(4)
    for number, extra in enumerate(last_cases):
        node(tmp_path / str(number), random, extra=extra)
    assert cause in report("fleet", tmp_path).expect(code).stdout
