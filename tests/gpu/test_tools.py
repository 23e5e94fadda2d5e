"""Beside NVIDIA's own tools."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from programs import ROOT, read_csv

pytestmark = pytest.mark.gpu

EXAMPLES = ROOT / "examples/tune"
TEN_NODES = "graph/replay/via:graph/nodes:10/timer:host"
SPIN = "kernel/spin/us:10/timer:kernel"


def tool(name):
    bundled = sorted(Path("/opt/nvidia").glob(f"nsight-*/*/host/target-linux-*/{name}"))
    return shutil.which(name) or (bundled[-1] if bundled else pytest.skip(f"needs {name}"))


def kernels_in_ranges(database, name):
    """How many kernels were launched inside each NVTX range of that name."""
    query = """
        SELECT (SELECT count(*) FROM CUPTI_ACTIVITY_KIND_RUNTIME AS call
                JOIN CUPTI_ACTIVITY_KIND_KERNEL USING (correlationId)
                WHERE call.start BETWEEN span.start AND span.end)
        FROM NVTX_EVENTS AS span JOIN StringIds ON span.textId = StringIds.id WHERE value = ?"""
    with closing(sqlite3.connect(database)) as connection:
        return sorted(count for (count,) in connection.execute(query, [name]))


def test_profile_traces_exactly_the_launches_and_agrees(launchbench):
    nsys = tool("nsys")
    selection = ["--filter", f"{SPIN}|{TEN_NODES}", "--repetitions", 1]
    folder = launchbench.run("profile", *selection, "--launches", 10).expect(0).folder
    (check,) = read_csv(folder / "crosscheck.csv")
    assert (check["name"], check["kernels"]) == (SPIN, "1")
    assert float(check["nsys_ns"]) == pytest.approx(float(check["ours_ns"]), rel=0.1)

    export = [nsys, "export", "--type=sqlite", "trace.nsys-rep"]
    subprocess.run(export, cwd=folder, check=True, capture_output=True)
    database = folder / "trace.sqlite"
    assert kernels_in_ranges(database, "measure") == [10, 100]
    assert set(kernels_in_ranges(database, "replay")) == {10}
    assert (
        kernels_in_ranges(database, "capture") == kernels_in_ranges(database, "instantiate") == [0]
    )


@pytest.mark.parametrize(
    ("name", "flags", "noticed"),
    [
        ("nsys", ["profile", "-s", "none", "--cpuctxsw=none"], "Nsight Systems"),
        (
            "ncu",
            ["--clock-control", "none", "--metrics", "gpu__time_duration.sum"],
            "Nsight Compute",
        ),
        ("compute-sanitizer", [], "compute-sanitizer"),
    ],
)
def test_an_attached_tool_is_noticed(launchbench, name, flags, noticed):
    (row,) = launchbench.once(SPIN, under=[tool(name), *flags]).expect(0).rows
    assert noticed in row["note"]
    assert (row["timer"], row["samples"]) == ("event", "10")


def test_trace_holds_ranges_calls_and_kernels(launchbench, tmp_path):
    launchbench.once(SPIN, "--trace", "trace.json", "--launches", 5).expect(0)
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    (span,) = (event for event in events if event["name"] == "measure")
    inside = [e for e in events if span["ts"] < e.get("ts", -1) < span["ts"] + span["dur"]]
    calls = {e["args"]["correlation"] for e in inside if e["name"] == "cudaLaunchKernel"}
    kernels = [e for e in events if e.get("cat") == "gpu" and e["args"]["correlation"] in calls]
    assert len(calls) == len(kernels) == 5
    assert all("spin_kernel" in kernel["name"] and kernel["dur"] > 10 for kernel in kernels)


@pytest.mark.slow
@pytest.mark.parametrize("check", ["memcheck", "racecheck"])
def test_all_sound_gpu_work_is_clean_under_the_sanitizer(launchbench, faulty, check):
    under = [tool("compute-sanitizer"), "--tool", check, "--error-exitcode", 9]
    # Few and small launches: the sanitizer slows each a hundredfold, and racecheck more.
    small = [
        "n=5000",
        "side=70",
        "nodes=4",
        "threads=2",
        "streams=2",
        "rounds=3",
        "group_blocks=2",
        "wave_percent=1",
    ]
    for program, arguments, axes in [
        (launchbench, ["--filter", "-^host"], small),
        (faulty, ["--filter", "^work/"], ["how=plain,twice,waiting,stray"]),
        (launchbench, ["tune", "--config", EXAMPLES / "reduce.toml"], ["n=5000", "ITEMS=4"]),
        (
            launchbench,
            ["tune", "--config", EXAMPLES / "transpose.toml"],
            ["rows=50", "columns=70", "height=8"],
        ),
    ]:
        options = [f"--axis={axis}" for axis in axes]
        assert (
            "SUMMARY: 0 "
            in program.run(*arguments, *options, "--quick", under=under).expect(0).stdout
        )
