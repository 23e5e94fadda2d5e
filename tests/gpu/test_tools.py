"""Beside NVIDIA's own tools."""

import json
import shutil
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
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
    # Small sizes, since racecheck slows a kernel with shared memory a thousandfold.
    small = ["--axis", "n=5000"]
    jobs = [
        (launchbench, ["--filter", suite])
        for suite in ("^sync", "^event", "^graph/[a-l]", "^graph/[m-z]", "^jit|^startup")
    ]
    jobs += [(launchbench, ["--filter", suite, *small]) for suite in ("^kernel", "^transfer")]
    jobs += [
        (launchbench, ["--filter", "^launch/[bgw]", *small, "--axis", "side=70"]),
        (launchbench, ["--filter", "^launch/[^bgw]"]),
        (faulty, ["--filter", "^work/", "--axis", "how=plain,twice,waiting,stray"]),
        (launchbench, ["tune", "--config", EXAMPLES / "reduce.toml", *small]),
        (
            launchbench,
            [
                "tune",
                "--config",
                EXAMPLES / "transpose.toml",
                "--axis=rows=50",
                "--axis=columns=70",
            ],
        ),
    ]

    def run(job):
        program, arguments = job
        return program.run(*arguments, "--quick", "--timeout", 300, under=under)

    with ThreadPoolExecutor(len(jobs)) as pool:
        for result in pool.map(run, jobs):
            assert "SUMMARY: 0 " in result.expect(0).stdout
