import re
from dataclasses import replace

from generated import case, write
from programs import ROOT

from launchbench_report.findings import findings_of
from launchbench_report.load import load


def around(level, share=0.001):
    return [level * (1 - share), level, level * (1 + share)]


def text_of(tmp_path, cases):
    folder = write(tmp_path / str(len(list(tmp_path.iterdir()))), cases)
    return " ".join(finding.text for finding in findings_of(load(folder / "results.json")))


def test_overlapping_intervals_are_no_difference(tmp_path):
    def layouts(share):
        return [
            case("launch/geometry/layout:1x32/n:32", around(1200, share)),
            case("launch/geometry/layout:32x1/n:32", around(1000, share)),
        ]

    assert "no difference" in text_of(tmp_path, layouts(0.1))
    assert "32×1 is 1.2× as fast" in text_of(tmp_path, layouts(0.001))


def test_a_graph_pays_only_from_where_it_keeps_winning(tmp_path):
    times = {1: (5, 9), 2: (20, 12), 5: (15, 25), 10: (20, 50)}
    cases = [
        case(f"graph/replay/via:{via}/nodes:{nodes}", around(time))
        for nodes, both in times.items()
        for via, time in zip(("graph", "stream"), both, strict=True)
    ]
    assert "from 5 nodes up; at 10 it is 2.5× as fast" in text_of(tmp_path, cases)


def test_the_advised_wait_is_the_cheapest_that_costs_little_time(tmp_path):
    cases = [
        case(
            f"sync/mode/mode:{mode}/wait:stream/us:{us}",
            around(1000 * us + added),
            added_latency_ns=added,
            cpu_percent=cpu,
        )
        for us in (100, 10_000)
        for mode, added, cpu in (("spin", 10_000, 100), ("block", 90_000, 5))
    ]
    text = text_of(tmp_path, cases)
    assert "kernels of 100 µs, use spin" in text
    assert "kernels of 10 ms, use block" in text


def test_the_published_run_has_every_finding_and_a_part_of_it_has_fewer():
    run = load(ROOT / "reports/h100/results.json")
    assert len(findings_of(run)) == 11
    for step in (2, 3, 7):
        assert all(
            "nan" not in finding.text
            for finding in findings_of(replace(run, rows=run.rows[::step]))
        )
    assert findings_of(replace(run, rows=run.families["host/add"])) == []


def test_rows_that_lack_an_axis_or_a_metric_are_left_out():
    run = load(ROOT / "reports/h100/results.json")
    no_metrics = [replace(row, metrics={}) for row in run.rows]
    no_first_axis = [
        replace(row, name=re.sub(r"/\w+:[^/]*", "", row.name, count=1)) for row in run.rows
    ]
    for rows in (no_metrics, no_first_axis):
        titles = {finding.title for finding in findings_of(replace(run, rows=rows))}
        assert not titles & {"How to wait", "Waiting beside a busy thread", "Bandwidth"}
