"""Planted faults, which `tune` must catch or flag, and right kernels, which it must pass."""

import pytest
from programs import ROOT

pytestmark = [pytest.mark.gpu, pytest.mark.unsanitized("plants faults")]

PLANTED = ROOT / "tests/fixtures/planted.cu"
PRODUCT = "in[64*1024], in[1024*64], out[64*64]=zeros, 64, 1024"
ROW_MEAN = "in[256*8Ki], out[256], 256, 8Ki"

# The kernel, its arguments and threads; its right forms; its faults, each with part of its note.
TABLE = [
    (
        ("relu<HOW>", "in[n], out[n], n", 100_000),
        ["in_double", "fused", "by_halves", "through_shared", "reversed"],
        {
            "copies": "signed and wider",
            "copies_last": "element 99999",
            "skips_negatives": "was never written",
            "clamps": "signed and wider",
            "scales": "expected",
            "in_half": "expected",
            "skips_one": "element 77 was never written",
            "shifts": "element 77 is",
            "writes_beyond": "out of bounds",
            "writes_input": "declared in[...]",
            "trusts_shared": "is NaN",
        },
    ),
    (
        ("gelu<HOW>", "in[n], out[n], n", 1 << 20),
        ["complement", "in_double"],
        {"approximates": "expected"},
    ),
    (
        ("option_price<HOW>", "in[n], in[n], out[n], n", 1 << 20),
        ["complement"],
        {"scales": "expected"},
    ),
    (
        ("total<HOW>", "in[1M], sum[grid.x]=zeros, 1M", 8192),
        ["reversed", "compensated", "in_double", "one_atomic"],
        {"drops_last": "the total", "drops_first": "the total", "drops_sign": "the total"},
    ),
    (
        ("product<HOW, float>", PRODUCT, 8192),
        ["split_k", "reversed", "four_sums"],
        {"drops_last": "expected", "transposes": "expected"},
    ),
    (
        ("product<HOW, half>", PRODUCT, 8192),
        ["split_k", "half_products"],
        {"drops_last": "expected"},
    ),
    (
        ("fields<HOW>", "in[n], out[n], out[n], n", 100_000),
        ["in_double"],
        {"zeroes_lane": "argument 2", "zeroes_stretch": "argument 3"},
    ),
    (
        ("fields<HOW>", "in[n]=random(1,2), out[n], out[n], n", 100_000),
        ["in_double"],
        {},
    ),
    (
        ("row_mean<HOW>", ROW_MEAN, 256),
        ["reversed"],
        {"reads_half": "expected", "reads_nothing": "expected"},
    ),
    (
        ("row_statistics<HOW>", "in[n*256], out[n*256], out[n], n, 256", 4096),
        ["fast_exp", "online", "one_pass"],
        {},
    ),
]


@pytest.fixture
def judge(launchbench):
    def run(kernel, arguments, threads, forms, *options):
        sweep = ["--kernel", kernel, "--reference", kernel.replace("HOW", "plain")]
        sweep += ["--axis", f"HOW={','.join(forms)}", "--axis", f"n={threads}", "--args", arguments]
        sweep += ["--block", 256, "--grid", "ceil(n/block.x)", "--quick"]
        return launchbench.run("tune", PLANTED, *sweep, *options)

    return run


@pytest.mark.parametrize(("job", "right", "faults"), TABLE, ids=[row[0][0] for row in TABLE])
def test_every_fault_is_caught_and_no_right_kernel_fails(judge, job, right, faults):
    rows = judge(*job, [*right, *faults]).expect(1 if faults else 0).by("HOW")
    assert {how: rows[how]["note"] for how in right if rows[how]["verified"] != "true"} == {}
    assert {rows[how]["check"] for how in right} == {"reference"}
    for how, note in faults.items():
        assert (rows[how]["outcome"], note in rows[how]["note"]) == ("failed", True), rows[how]


def test_a_grid_that_leaves_out_the_tail_fails_beside_one_with_other_partial_sums(
    launchbench, tmp_path
):
    (tmp_path / "k.cu").write_text("""__global__ void k(const float* x, float* sums, int n) {
        const int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) atomicAdd(&sums[blockIdx.x], x[i]); }""")
    sweep = ["--args", "in[n], sum[grid.x]=zeros, n", "--axis", "n=4M", "--block", "1000,125,999"]
    sweep += ["--grid", "n/block.x", "--reference", "k", "--reference-grid", "ceil(n/block.x)"]
    rows = launchbench.run("tune", "k.cu", *sweep, "--quick").expect(1).rows
    assert [row["outcome"] for row in rows] == ["measured", "measured", "failed"]
    assert "signed and wider" in rows[2]["note"]


@pytest.mark.parametrize("timer", ["kernel", "graph"])
def test_state_from_an_earlier_launch_makes_no_launch_quicker(judge, timer):
    forms = [
        "queue_in_scratch",
        "queue_in_variable",
        "queue_in_static",
        "memo_in_output",
        "memo_in_scratch",
    ]
    arguments = "in[n], out[n], scratch[n], scratch[1], n"
    result = judge("stateful<HOW>", arguments, 256, ["plain", *forms], "--timer", timer).expect(0)
    times, rows = result.medians("HOW"), result.by("HOW")
    for how in forms:
        if timer == "graph":
            assert rows[how]["outcome"] == "skipped", how
        else:
            assert times[how] == pytest.approx(times["plain"], rel=0.3), how
    assert ("poisoned before each" in rows["memo_in_output"]["note"]) == (timer == "kernel")
    assert "poisoned" not in rows["plain"]["note"]


def test_an_output_too_uniform_to_check_is_not_verified(judge):
    arguments = ROW_MEAN.replace("], out", "]=random(0.9,1), out")
    result = judge("row_mean<HOW>", arguments, 256, ["plain", "reads_half"]).expect(0)
    assert {(row["verified"], "weak_check" in row["warnings"]) for row in result.rows} == {
        ("false", True)
    }
    assert "Not verified: an output is too uniform" in result.words


def test_a_broken_commit_agrees_with_itself_and_compare_says_so(launchbench, report):
    def run(how):
        sweep = ["--kernel", "relu<FORM>", f"-DFORM={how}", "--args", "in[n], out[n], n", "--quick"]
        sweep += ["--axis", "n=5000", "--block", "64,128", "--grid", "ceil(n/block.x)"]
        return launchbench.run("tune", PLANTED, *sweep).expect(0)

    old, alike, broken = run("plain"), run("fused"), run("copies")
    assert {row["check"] for row in broken.rows} == {"agreement"}
    assert "An error that they share would pass" in broken.words
    assert "output changed" not in report("compare", old.folder, alike.folder).stdout
    assert "output changed" in report("compare", old.folder, broken.folder / "results.csv").stdout
