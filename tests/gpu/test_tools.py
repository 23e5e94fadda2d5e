"""Beside NVIDIA's own tools."""

import json
import sqlite3
import subprocess
from contextlib import closing

import pytest
from programs import read_csv, sanitizer, tool

pytestmark = pytest.mark.gpu

TEN_NODES = "graph/replay/via:graph/nodes:10/timer:host"
SPIN = "kernel/spin/us:10/timer:kernel"


def kernels_in_ranges(database, name):
    """How many kernels were launched inside each NVTX range of that name."""
    query = """
        SELECT (SELECT count(*) FROM CUPTI_ACTIVITY_KIND_RUNTIME AS call
                JOIN CUPTI_ACTIVITY_KIND_KERNEL USING (correlationId)
                WHERE call.start BETWEEN span.start AND span.end)
        FROM NVTX_EVENTS AS span JOIN StringIds ON span.textId = StringIds.id WHERE value = ?"""
    with closing(sqlite3.connect(database)) as connection:
        return sorted(count for (count,) in connection.execute(query, [name]))


@pytest.mark.unsanitized("runs nsys")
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


@pytest.mark.unsanitized("attaches each tool")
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
    assert len(calls) == len(kernels)
    # The gate holds the first launches, while their records are checked against events.
    spins = [kernel for kernel in kernels if "gate" not in kernel["name"]]
    assert ["spin_kernel" in each["name"] and each["dur"] > 10 for each in spins] == [True] * 5


@pytest.mark.slow
@pytest.mark.unsanitized("plants a race and a read out of bounds")
@pytest.mark.parametrize(
    ("check", "finding"), [("memcheck", "Invalid __global__ read"), ("racecheck", "Race reported")]
)
def test_the_sanitizer_sees_into_workers(launchbench, tmp_path, check, finding):
    (tmp_path / "k.cu").write_text("""__global__ void k(int* out) {
        __shared__ volatile int last;
        last = threadIdx.x;
        out[threadIdx.x] = last;
        if (BEYOND) *out = out[1 << 28];
    }""")
    sweep = ["--args", "out[64]", "--block", 64, "--grid", 1, f"-DBEYOND={check == 'memcheck':d}"]
    result = launchbench.run("tune", "k.cu", *sweep, "--quick", under=sanitizer(check))
    assert finding in result.stdout
    assert "SUMMARY: 0 " not in result.stdout
