"""Variants, entries, clusters and cooperative launches."""

import json
import subprocess

import numpy as np
import pytest
from programs import ROOT

pytestmark = pytest.mark.gpu

EXAMPLES = ROOT / "examples/tune"
ENTRIES = ROOT / "tests/fixtures/entries.cu"


@pytest.fixture
def entries(launchbench):
    def run(entry, *options, arguments="in[n], out[n], n, 0", sizes="1000"):
        job = ["--entry", entry, "--args", arguments, "--axis", f"n={sizes}", "--quick"]
        return launchbench.run("tune", ENTRIES, *job, *options)

    return run


@pytest.fixture
def job(launchbench, tmp_path):
    def run(config, *options):
        (tmp_path / "job.toml").write_text(f'file = "{ENTRIES}"\naxis = "n=1000"\n{config}')
        return launchbench.run("tune", "--config", "job.toml", "--quick", *options)

    return run


@pytest.mark.unsanitized("compares times")
def test_variants_are_ranked_together_against_cublas(launchbench, report, tmp_path):
    result = launchbench.run("tune", "--config", EXAMPLES / "matmul.toml", "--quick").expect(0)
    assert {row["check"] for row in result.rows} == {"reference"}
    (problem,) = json.loads((result.folder / "best.json").read_text())["problems"]
    assert (problem["problem"], problem["best"]["variant"]) == ({"n": 2048}, "cublas")
    for part in ("as fast as tiled", "as fast as simple", "Limited by arithmetic", "FP32 roof"):
        assert part in result.words
    assert "Your best is tiled" in result.words
    report("plot", result.folder, "--out", tmp_path / "page").expect(0)
    assert (tmp_path / "page/tune.html").exists()


def test_the_pipeline_example(launchbench):
    sweep = ["--entry", "normalise<threads>", "--args", "in[n], out[n], scratch[1], n", "--quick"]
    sweep += ["--axis", "n=100k", "--axis", "threads=128,256"]
    rows = launchbench.run("tune", EXAMPLES / "normalise.cu", *sweep).expect(0).rows
    assert {(row["verified"], row["operations"]) for row in rows} == {("true", "3")}
    assert all(float(row["registers"]) > 0 for row in rows)


@pytest.mark.unsanitized("compares times")
def test_gaps_count_so_one_fused_kernel_beats_five_that_are_busy_for_less(job):
    result = job("""reference = "fused"
        [[variant]]
        name = "fused"
        kernel = "twice"
        args = "in[n], out[n], n, 12500"
        block = "256"
        grid = "4"
        [[variant]]
        name = "steps"
        entry = "in_steps<5>"
        args = "in[n], out[n], n, 1500"
        [[variant]]
        name = "waits"
        entry = "waits_between"
        args = "in[n], out[n], n, 8000"
        """).expect(0)
    fused, steps, waits = result.rows
    assert float(steps["busy_ns"]) < float(fused["busy_ns"]) == float(fused["median_ns"])
    assert (fused["tied_for_best"], steps["tied_for_best"], steps["operations"]) == ("1", "0", "5")
    assert ["gate_opened" in row["warnings"] for row in (steps, waits)] == [False, True]
    assert "start to end" in result.stdout


@pytest.mark.unsanitized("plants faults")
def test_each_wrong_entry_fails_alone_against_a_kernel(entries):
    notes = {
        "works_once": "never written",
        "drops_last": "element 999 was never written",
        "launches_too_wide": "cudaErrorInvalid",
        "refuses": "cudaErrorNotSupported",
        "throws": "planted",
    }
    options = ["--axis", f"f=on_default_stream,{','.join(notes)}", "--reference", "twice"]
    rows = entries("f", *options, "--reference-block", 250, "--reference-grid", 4).expect(1).by("f")
    assert rows["on_default_stream"]["verified"] == "true"
    for entry, note in notes.items():
        assert (rows[entry]["outcome"], note in rows[entry]["note"]) == ("failed", True), rows[
            entry
        ]


def test_a_launcher_may_keep_its_first_call_while_its_buffers_move(entries):
    options = ["--axis", "copy=1,2", "--axis", "used=500,1000", "--tunable", "used"]
    options += ["--reference", "on_default_stream", "--set", "factor=3"]
    arguments = "in[n+used], out[n], n, 0"
    result = entries("keeps_its_first_call<copy>", *options, arguments=arguments, sizes="100,200")
    assert [row["verified"] for row in result.expect(0).rows] == ["true"] * 8


def test_an_entry_is_the_reference_of_a_kernel(launchbench):
    sweep = ["--kernel", "twice", "--args", "in[1000], out[1000], 1000, 0", "--block", "128,256"]
    sweep += ["--grid", "ceil(1000/block.x)", "--reference", "on_default_stream", "--quick"]
    result = launchbench.run("tune", ENTRIES, *sweep).expect(0)
    assert "checked against the reference on_default_stream" in result.words


def test_rivals_share_inputs_whatever_the_order_of_their_parameters(job):
    result = job("""reference = "plain"
        [[variant]]
        name = "plain"
        entry = "on_default_stream"
        args = "in[n], out[n], n, 0"
        [[variant]]
        name = "named"
        entry = "from_struct"
        args = "{.y = out[n], .size.n = n, .x = in[n]}"
        """).expect(0)
    assert [row["verified"] for row in result.rows] == ["true", "true"]


@pytest.fixture
def kernel(launchbench, tmp_path):
    def run(source, *options):
        (tmp_path / "k.cu").write_text("#include <cooperative_groups.h>\n" + source)
        return launchbench.run("tune", "k.cu", *options, "--quick")

    return run


def test_a_cooperative_grid_from_occupancy(kernel):
    source = """__global__ void k(int* counts) {
        extern __shared__ int unused[];
        __shared__ volatile int fixed[2500];
        fixed[threadIdx.x] = 1;
        if (threadIdx.x == 0) counts[blockIdx.x] = fixed[0];
        cooperative_groups::this_grid().sync();
        int total = 0;
        for (int i = 0; blockIdx.x + threadIdx.x == 0 && i < gridDim.x; ++i) total += counts[i];
        if (blockIdx.x + threadIdx.x == 0) counts[0] = 7 * total / gridDim.x; }"""
    sweep = ["--args", "out[1 of grid]", "--block", "32,1024", "--shared", 1000, "--cooperative"]
    sweep += ["--axis", "more=0,1", "--tunable", "more", "--grid", "resident_blocks*sm_count+more"]
    result = kernel(source, *sweep).expect(0)
    assert [row["verified"] for row in result.rows] == ["true", "true", "false", "false"]
    assert ["must fit on the GPU" in row["note"] for row in result.rows[2:]] == [True, True]


@pytest.fixture
def needs_clusters(launchbench):
    capability = launchbench("devices").words.split("compute capability ")[1].split()[0]
    if float(capability) < 9:
        pytest.skip("clusters need sm_90")


CLUSTER_SIZE = """(int* y, int blocks) {
    y[blockIdx.x] = blockIdx.x * (__clusterSizeInBlocks() == blocks && gridDim.x == 32);
}"""


@pytest.mark.usefixtures("needs_clusters")
def test_swept_clusters(kernel):
    sweep = ["--args", "out[32], cluster", "--block", 64, "--grid", 32, "--cluster", "1,2,3,16,32"]
    rows = kernel(f"__global__ void k{CLUSTER_SIZE}", *sweep).expect(0).by("cluster")
    assert [row["verified"] for row in rows.values()] == ["true", "true", "false", "true", "false"]
    assert "whole number of clusters" in rows["3"]["note"]
    assert "does not fit" in rows["32"]["note"]


@pytest.mark.usefixtures("needs_clusters")
@pytest.mark.parametrize(
    ("attribute", "blocks"),
    [("__cluster_dims__(4)", ["--block", 96]), ("__block_size__((96, 1, 1), (4, 1, 1))", [])],
)
def test_a_kernel_keeps_its_own_block_and_cluster(kernel, tmp_path, attribute, blocks):
    np.save(tmp_path / "y", np.arange(32))
    sweep = ["--args", "out[32], 4", "--grid", 32, "--expect", "y.npy", *blocks]
    (row,) = kernel(f"__global__ void {attribute} k{CLUSTER_SIZE}", *sweep).expect(0).rows
    assert (row["block"], row["verified"]) == ("96", "true")


def test_the_header_compiles_and_holds_the_winner(launchbench, tmp_path):
    sweep = ["--args", "out[1]", "--block", 1, "--grid", 1, "--axis", "NS=90000,20000", "-DNS"]
    result = launchbench.run("tune", ROOT / "tests/fixtures/known_length.cu", *sweep, "--quick")
    source = '#include "best.h"\nstatic_assert(LAUNCHBENCH_BEST_NS == 20000);'
    (tmp_path / "use.cpp").write_text(source)
    command = ["c++", "-fsyntax-only", "-I", result.expect(0).folder, "use.cpp"]
    assert subprocess.run(command, cwd=tmp_path, check=False).returncode == 0
