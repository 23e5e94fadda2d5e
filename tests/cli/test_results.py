import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from programs import BUILD, NO_GPU, strict_json
from scipy import stats

COLUMNS = "timer,outcome,median_ns,ci_low_ns,ci_high_ns,min_ns,p99_ns,samples,verified,note"
COMPARE_PY = Path("/usr/share/benchmark/compare.py")
ON_ONE_CORE = ["taskset", "--cpu-list", min(os.sched_getaffinity(0))]


def samples_in(folder):
    entries = map(json.loads, (folder / "journal.jsonl").read_text().splitlines())
    return [np.sort(entry["record"]["samples_ns"]) for entry in entries if "record" in entry]


def test_csv_and_json_hold_the_same_figures(faulty):
    result = faulty.run("--filter", "probe/(logged|zero|seeded)|odd").expect(0)
    assert ",".join(result.rows[0]).startswith(f"name,family,i,ms,{COLUMNS}")
    summaries = result.json["summaries"]
    assert summaries[-1]["name"] == '=plain,"odd" (name)/manual_time'
    assert result.rows[-1]["name"] == "'" + summaries[-1]["name"]
    for row, summary in zip(result.rows, summaries, strict=True):
        for column in ("median_ns", "ci_low_ns", "ci_high_ns", "min_ns", "p99_ns", "samples"):
            assert float(row[column]) == summary[column]


def test_one_sample_and_a_zero_time_stay_strict_json(faulty):
    one, zero = faulty.once("logged/i:1/|zero").expect(0).json["summaries"]
    assert (one["median_ns"], one["ci_low_ns"], one["ci_high_ns"]) == (1000, None, None)
    assert zero["median_ns"] == 0
    assert zero["note"] == "replays: never"
    assert not {"bandwidth_gb_s", "undefined_percent", "replays"} & set(zero["metrics"])


@pytest.mark.parametrize("repetitions", [3, 8])
def test_statistics_match_scipy(faulty, repetitions):
    result = faulty.run("--filter", "seeded", "--repetitions", repetitions).expect(0)
    (row,) = result.json["summaries"]
    processes = samples_in(result.folder)
    medians = [np.median(samples) for samples in processes]
    interval = np.exp(stats.ttest_1samp(np.log(medians), 0).confidence_interval())
    pooled = np.concatenate(processes)
    ours = [row[key] for key in ("median_ns", "ci_low_ns", "ci_high_ns", "min_ns", "p99_ns")]
    theirs = [np.median(medians), *interval, pooled.min(), np.percentile(pooled, 99)]
    assert ours == pytest.approx(theirs, abs=2e-3)
    assert row["metrics"]["process_sd_ns"] == pytest.approx(np.std(medians, ddof=1), abs=2e-3)


def test_a_case_with_further_repetitions_gets_the_median_of_their_pairs(faulty):
    # On one core, no repetition is left out for having shared it.
    result = faulty.run("--filter", "seeded", under=ON_ONE_CORE).expect(0)
    (row,) = result.json["summaries"]
    medians = [np.median(samples) for samples in samples_in(result.folder)]
    assert len(medians) > 3
    means = np.mean(list(itertools.combinations_with_replacement(medians, 2)), axis=1)
    assert row["median_ns"] == pytest.approx(np.median(means), abs=2e-3)
    assert row["ci_low_ns"] < row["median_ns"] < row["ci_high_ns"]


def test_the_interval_of_further_repetitions_is_a_little_wider_than_scipys(faulty):
    result = faulty.run("--filter", "seeded", under=ON_ONE_CORE).expect(0)
    (row,) = result.json["summaries"]
    logs = np.log([np.median(samples) for samples in samples_in(result.folder)])
    share = (len(logs) // 6 + 1e-9) / len(logs)
    low, high = stats.mstats.trimmed_mean_ci(logs, (share, share))
    # With few processes it is wider, since a run stops early where they agree by luck.
    least = 1.01 if len(logs) < 6 else 0.999
    assert least < np.log(row["ci_high_ns"] / row["ci_low_ns"]) / (high - low) < 1.3


def test_one_process_gets_scipys_interval_for_a_median(faulty):
    result = faulty.once("seeded").expect(0)
    (row,) = result.json["summaries"]
    interval = stats.quantile_test(samples_in(result.folder)[0]).confidence_interval()
    assert (row["ci_low_ns"], row["ci_high_ns"]) == pytest.approx(tuple(interval), abs=2e-3)


def test_the_budget_counts_set_up_between_samples(faulty):
    (row,) = faulty.once("slow_setup", "--budget", 0.05).expect(0).rows
    assert row["stop_reason"] == "budget"
    assert int(row["samples"]) <= 51
    assert "--budget" in row["note"]


@pytest.mark.skipif(not COMPARE_PY.exists(), reason="libbenchmark-tools is not installed")
def test_googles_compare_py_reads_our_json(faulty, tmp_path):
    old, new = (faulty.run("--filter", "logged/i:2/|how:wrong").folder for _ in range(2))
    files = [old / "results.json", new / "results.json"]
    command = [sys.executable, COMPARE_PY, "-d", tmp_path / "diff.json", "benchmarks", *files]
    subprocess.run(command, check=True, capture_output=True)
    first, overall = json.loads((tmp_path / "diff.json").read_text())
    assert first["name"] == "probe/logged/i:2/ms:0/timer:host"
    assert [pair["real_time"] for pair in first["measurements"]] == [2000] * 3
    assert overall["name"] == "OVERALL_GEOMEAN"


def test_nvtx_ranges_are_registered_and_nested(launchbench, tmp_path):
    env = {"NVTX_INJECTION64_PATH": f"{BUILD}/tests/nvtx/libnvtx_log.so", "NVTX_LOG": "log"}
    launchbench.once("host/add/n:32/", env=env).expect(0)
    expected = ["push launchbench host/add/n:32/timer:host"]
    for phase in ("setup", "warmup", "measure", "check"):
        expected += [f"push launchbench {phase}", "pop launchbench"]
    assert (tmp_path / "log").read_text().splitlines() == [*expected, "pop launchbench"]


def test_trace_has_each_phase_within_its_case(launchbench, tmp_path):
    launchbench("--filter", "host/add/n:32/", "--trace", "out/trace.json", out="out").expect(0)
    events = strict_json((tmp_path / "out/trace.json").read_text())["traceEvents"]
    *phases, case = [event for event in events if event["ph"] == "X"]
    assert [phase["name"] for phase in phases] == ["setup", "warmup", "measure", "check"]
    assert all(case["ts"] <= phase["ts"] <= case["ts"] + case["dur"] for phase in phases)


def test_a_run_of_everything_is_brief_and_its_tables_are_behind_a_flag(launchbench):
    brief = launchbench("--quick", out="my run", env=NO_GPU).expect(3)
    assert len(brief.stdout.splitlines()) < 15
    assert "95% interval" not in brief.stdout
    assert f"{len(brief.rows)} cases: " in brief.stdout
    assert "launchbench-report plot 'my run' --out 'my run/report'" in brief.stdout

    medians = brief.medians("name")
    full = launchbench("--resume", "--tables", out="my run", env=NO_GPU).expect(3)
    assert "host/clock" in full.stdout
    assert "95% interval" in full.stdout
    assert full.medians("name") == medians


def test_a_time_on_the_host_comes_with_the_cores_clock(launchbench):
    result = launchbench.once("host/nvtx", "--tables").expect(0)
    (row,) = result.rows
    assert 500 < float(row["host_clock_mhz"]) < 7000
    assert "95% interval" in result.stdout
    assert "mhz" not in result.stdout.lower()


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_only_a_thread_that_may_move_looks_for_an_unshared_core(launchbench):
    (free,) = launchbench.once("host/nvtx").expect(0).rows
    assert 0 <= float(free["shared_core_percent"]) <= 100
    (pinned,) = launchbench.once("host/nvtx", under=ON_ONE_CORE).expect(0).rows
    assert "shared_core_percent" not in pinned
