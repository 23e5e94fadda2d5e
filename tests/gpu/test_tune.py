import subprocess

import numpy as np
import pytest
from programs import NVCC, ROOT, read_csv, tool

pytestmark = pytest.mark.gpu

EXAMPLES = ROOT / "examples/tune"
HEAD = "int i = blockIdx.x * blockDim.x + threadIdx.x;"


@pytest.fixture
def tune(launchbench, tmp_path):
    def run(source, arguments, *options, name="k.cu"):
        (tmp_path / name).write_text(source)
        fixed = [
            "--axis",
            "n=1000",
            "--block",
            256,
            "--grid",
            "ceil(n/block.x)",
            "--repetitions",
            1,
        ]
        return launchbench.run("tune", name, "--args", arguments, *fixed, *options)

    return run


def test_saxpy_example_gives_a_whole_verdict(tune, tmp_path):
    x, y = np.random.default_rng(1).random((2, 1000), dtype=np.float32)
    for name, values in {"x": x, "y": y, "expected": 2 * x.astype(float) + y}.items():
        np.save(tmp_path / name, values)
    source, arguments = (EXAMPLES / "saxpy.cu").read_text(), "n, 2.0, in[n]=x.npy, inout[n]=y.npy"
    result = tune(source, arguments, "--block", "64,256", "--expect", "expected.npy").expect(0)
    for part in ("Limited by launching", "Launch-bound", "checked against the --expect files"):
        assert part in result.words
    assert {row["verified"] for row in result.rows} == {"true"}
    wrong = tune(source, arguments, "--expect", "x.npy").expect(1)
    assert "argument 4, element 0" in wrong.rows[0]["note"]


@pytest.mark.parametrize(
    ("name", "problems", "small"),
    [("reduce", 2, ["n=5000", "ITEMS=4"]), ("transpose", 1, ["rows=50", "columns=70", "height=8"])],
)
def test_examples_are_verified(launchbench, name, problems, small):
    config = EXAMPLES / f"{name}.toml"
    result = launchbench.run("tune", "--config", config, "--quick", small=small).expect(0)
    assert {row["verified"] for row in result.rows} == {"true"}
    assert result.words.count("Outputs were checked") == problems


@pytest.mark.unsanitized("plants faults")
def test_each_wrong_variant_fails_alone_even_the_first(tune):
    source = f"""__global__ void k(float* in, float* out, int* marks, int n) {{
        {HEAD}
        if (BUG == 3 && i == n) out[i] = in[i];
        if (i >= (BUG == 2 ? n / 2 : n)) return;
        out[i] = in[i] + (BUG == 1 && i == 7);
        if (BUG != 4 || i != 9) marks[i] = -1;
        if (BUG == 5) out[i] = sqrtf(-in[i]);
        if (BUG == 6) in[i] = 0;
        if (BUG == 7) __trap();
    }}"""
    options = ["--axis", "BUG=1:9:+1", "-D", "BUG"]
    rows = tune(source, "in[n], out[n], out[n], n", *options).expect(1).by("BUG")
    for bug, note in {
        "1": "argument 2, element 7 is",
        "2": "element 500 was never written",
        "3": "out of bounds, at element 1000",
        "4": "argument 3, element 9 was never written",
        "5": "element 0 is NaN",
        "6": "declared in[...]",
        "7": "cudaError",
    }.items():
        assert note in rows[bug]["note"]
        assert rows[bug]["median_ns"] == rows[bug]["tied_for_best"] == ""
    assert rows["8"]["verified"] == rows["9"]["verified"] == "true"


def test_half_done_in_place_loses_and_a_dead_heat_has_no_winner(tune):
    source = f"__global__ void k(float* y, int n) {{ {HEAD} if (i < n / PART) y[i] += STEP; }}"
    rows = tune(source, "inout[n], n", "--axis", "PART=2,1", "-DPART", "-DSTEP=1").by("PART")
    assert (rows["2"]["outcome"], rows["1"]["outcome"]) == ("failed", "measured")
    disputed = tune(source, "inout[n], n", "--axis", "STEP=1,2", "-DSTEP", "-DPART=1").expect(1)
    assert "No verdict" in disputed.stdout


def test_an_ignored_macro_ties_and_a_slower_variant_stays_out(tune):
    source = (ROOT / "tests/fixtures/known_length.cu").read_text()
    options = ["--axis", "IGNORED=1:5:+1", "--axis", "NS=20000,24000", "-DIGNORED", "-DNS"]
    rows = tune(source, "out[1]", *options, "--block", 1, "--grid", 1).expect(0).rows
    assert {(row["NS"], row["tied_for_best"]) for row in rows} == {("20000", "1"), ("24000", "0")}


@pytest.mark.parametrize("timer", ["kernel", "event", "graph", "host"])
def test_large_shared_memory_and_symbols_on_every_timer(tune, tmp_path, timer):
    source = f"""namespace ns {{ __constant__ float scale[2]; }} __device__ int offset;
        __global__ void k(float* out, int n) {{
          extern __shared__ volatile float big[]; {HEAD}
          big[15000 + threadIdx.x] = ns::scale[1] + offset;
          if (i < n) out[i] = big[15000 + threadIdx.x];
        }}"""
    np.save(tmp_path / "seven", np.full(1000, 7))
    options = ["--set", "ns::scale=range(3,5)", "--set", "offset=3", "--expect", "seven.npy"]
    options += ["--shared", "4*(15000+block.x)"]
    result = tune(source, "out[n], n", *options, "--timer", timer).expect(0)
    assert (result.rows[0]["timer"], result.rows[0]["verified"]) == (timer, "true")
    assert "in a graph" in result.words


def test_in_place_data_never_drifts(tune):
    source = f"""__global__ void k(float* y, int n) {{
        {HEAD} if (i >= n) return;
        if (y[i] > 1) __trap();
        y[i] = 1e30f * y[i] + 2;
    }}"""
    # The second set of data has values above 1, whose trap a sanitizer would report.
    result = tune(source, "inout[n]=random, n", "--block", "128,256").expect(0)
    assert "in a graph" in result.words


def test_a_work_queue_is_reset_for_each_launch(tune):
    source = """__device__ int next;
        __global__ void k(float* out, int n) {
          for (int i; (i = atomicAdd(&next, 1)) < n;) { __nanosleep(1000); out[i] = i; }
        }"""
    reset = tune(source, "out[n], n", "--block", "1,2", "--grid", 1, "--set", "next=0").expect(0)
    assert min(reset.medians("block").values()) > 50_000


def test_a_kernel_that_writes_elsewhere_each_time_is_restored_whole(tune):
    source = """__global__ void k(float* out, int* marks) {
        if (atomicAdd(&marks[clock64() / 7 % 100000], 1) != 0) __nanosleep(500000);
        *out = 1; }"""
    result = tune(source, "out[1], scratch[100000]=zeros", "--block", 1, "--grid", 1).expect(0)
    assert float(result.rows[0]["p99_ns"]) < 50_000


def test_warm_is_warm_beside_large_state_or_says_that_it_is_not(tune):
    source = f"""__global__ void k(const float4* table, float* state, int n, int all) {{
        {HEAD} const float4 v = table[i];
        if (i % 1024 == 0 || v.x + v.y + v.z + v.w > 99) state[i / 1024] = v.x;
        for (int j = 1024 + i; j < all; j += n) state[j] = v.y; }}"""
    options = ["--axis", "size=1Ki,64Mi", "--axis", "whole=0,1", "--block", 256, "--grid", 4096]
    result = tune(
        source, "in[1Mi], inout[size]=zeros, 1Mi, whole*size", "--bytes", "16Mi", *options
    )
    times, rows = result.expect(0).medians("size", "whole"), result.by("size", "whole")
    assert times["67108864,0"] == pytest.approx(times["1024,0"], rel=0.15)
    assert [key for key, row in rows.items() if "not_warm" in row["warnings"]] == ["67108864,1"]


def test_written_inputs_keep_their_values_and_warn_when_they_overflow_l2(tune):
    source = f"""__global__ void k(const char* x, int* y, int n) {{
        {HEAD} if (i < n) y[i] += x[i]; }}"""
    axes = ["--axis", "size=1001,128Mi", "--axis", "cache=written"]
    result = tune(source, "in[size], inout[1001], 1001", *axes, "--block", "128,256").expect(0)
    assert {row["verified"] for row in result.rows} == {"true"}
    assert {row["size"] for row in result.rows if "not_warm" in row["warnings"]} == {"134217728"}


def test_bytes_that_cannot_have_moved_give_no_rate(tune):
    source = f"""__global__ void k(const float* table, float* y, int n) {{
        {HEAD} if (i < n) y[i] = table[i]; }}"""
    (row,) = tune(source, "in[64Mi], out[n], n").expect(0).rows
    assert ("impossible_rate" in row["warnings"], row.get("bandwidth_gb_s")) == (True, None)


def test_problems_tunables_bytes_and_atol(tune):
    source = f"""__global__ void k(const float* x, float* y, int n, int unused) {{
        {HEAD} if (i < n) y[i] = x[i] + SHIFT; }}"""
    sweep = ["in[n], out[n], n, spare", "--axis", "SHIFT=0,0.01", "-DSHIFT", "--axis", "spare=1,2"]
    apart = tune(
        source, *sweep, "--problem", "SHIFT", "--tunable", "spare", "--bytes", "3*n"
    ).expect(0)
    assert apart.words.count("(2 of 2 agree)") == 2
    for row in apart.rows:
        assert float(row["bandwidth_gb_s"]) == pytest.approx(
            3000 / float(row["median_ns"]), abs=0.002
        )
    assert (
        "(4 of 4 agree)"
        in tune(source, *sweep, "--tunable", "spare", "--atol", 0.02).expect(0).words
    )
    assert (
        "disagree" in tune(source, *sweep, "--tunable", "spare", "--atol", 0.005).expect(1).stderr
    )


@pytest.mark.unsanitized("runs nsys")
def test_profile_agrees_with_nsight_systems(tune):
    tool("nsys")
    source = (ROOT / "tests/fixtures/known_length.cu").read_text()
    options = ["-DNS=20000", "--block", 1, "--grid", 1, "--profile", "--launches", 10]
    (check,) = read_csv(tune(source, "out[1]", *options).expect(0).folder / "crosscheck.csv")
    assert check["kernels"] == "1"
    assert float(check["nsys_ns"]) == pytest.approx(float(check["ours_ns"]), rel=0.1)


def test_agreeing_on_zeros_verifies_nothing(tune):
    source = "__constant__ float unset; __global__ void k(float* out) { *out = unset; }"
    result = tune(source, "out[1]", "--block", "1,2", "--grid", 1).expect(0)
    assert "--set missing" in result.stderr
    assert {row["verified"] for row in result.rows} == {"false"}


@pytest.mark.unsanitized("plants a hang")
def test_a_hang_costs_one_row(tune):
    source = """__global__ void k(int* out) {
        for (int i = 0; blockDim.x == 2 && i < 4000; ++i) __nanosleep(1000000);
        *out = 1; }"""
    rows = tune(source, "out[1]", "--block", "1,2,3", "--grid", 1, "--timeout", 1).expect(1).rows
    assert [row["outcome"] for row in rows] == ["measured", "timeout", "measured"]


def test_ptx_of_half_precision(tune, tmp_path):
    source = f"""#include <cuda_fp16.h>
        __global__ void k(const half* in, half* out, half s, int n) {{
          {HEAD} if (i < n) out[i] = in[i] * s;
        }}"""
    (tmp_path / "h.cu").write_text(source)
    subprocess.run([NVCC, "-ptx", "-arch=sm_75", "h.cu"], cwd=tmp_path, check=True)
    np.save(tmp_path / "halves", np.arange(1000) / 2)
    ptx, arguments = (tmp_path / "h.ptx").read_text(), "in[n]=range, out[n], 0.5, n"
    result = tune(ptx, arguments, "--expect", "halves.npy", "--rtol", 0, name="k.ptx").expect(0)
    assert result.rows[0]["verified"] == "true"


def test_a_lone_kernel_whose_order_varies_is_timed_unverified(tune):
    source = f"""__global__ void k(int* order, int* next, int n) {{
        {HEAD} if (i < n) order[atomicAdd(next, 1)] = i; }}"""
    result = tune(source, "out[1Mi]=zeros, scratch[1]=zeros, 1Mi", "--grid", 4096).expect(0)
    assert (result.rows[0]["verified"], result.rows[0]["check"]) == ("false", "none")
