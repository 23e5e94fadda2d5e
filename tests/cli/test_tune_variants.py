"""Variants, entries and computed values, through --dry-run."""

import pytest
from programs import CUDA_MAJOR, ROOT, toolkit_has

DRY = ["--dry-run", "--arch", "sm_90"]
ENTRIES = ROOT / "tests/fixtures/entries.cu"
KERNELS = """template <int T> __global__ void tiled(const float* x, float* y, int n) { *y = T; }
    __global__ void plain(const float* x, float* y, int n) { *y = n; }"""
HEAD = 'file = "k.cu"\nargs = "in[n], out[n], n"\naxis = ["n=64", "t=1,2"]\nblock = 32\ngrid = 1\n'
TWO = '[[variant]]\nname = "a"\nkernel = "tiled<t>"\n[[variant]]\nname = "b"\nkernel = "plain"\n'


@pytest.fixture
def job(launchbench, tmp_path):
    (tmp_path / "k.cu").write_text(KERNELS)

    def dry_run(config, *options):
        (tmp_path / "job.toml").write_text(config)
        return launchbench("tune", "--config", "job.toml", *DRY, *options)

    return dry_run


@pytest.fixture
def tune(launchbench, tmp_path):
    def dry_run(source, *options):
        (tmp_path / "k.cu").write_text(source)
        return launchbench("tune", "k.cu", *DRY, *options)

    return dry_run


def plan_of(result):
    """Each row of the plan, up to its last figure."""
    rows = [line.split() for line in result.stdout.splitlines() if line.startswith("  ")]
    return [" ".join(row[: row.index("run")]) for row in rows if "run" in row]


def starts(rows, beginnings):
    return len(rows) == len(beginnings) and all(map(str.startswith, rows, beginnings))


def test_variants_inherit_override_and_leave_others_axes_alone(job):
    rows = plan_of(job(HEAD + TWO + 'block = "8,16"\ngrid = "n/block.x"').expect(0))
    assert starts(rows, ["a 64 32 t=1 1 ", "a 64 32 t=2 1 ", "b 64 8 8 ", "b 64 16 4 "])
    rows = plan_of(job(HEAD + TWO, "--axis", "t=7", "--axis", "n=9").expect(0))
    assert starts(rows, ["a 9 32 t=7 ", "b 9 32 1 "])
    assert starts(plan_of(job(HEAD + TWO, "--only", "variant=a,t=2").expect(0)), ["a 64 2 32 "])


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        (HEAD + '[[variant]]\nkernel = "plain"', "line 6: a [[variant]] needs a name"),
        (HEAD + TWO.replace('"b"', '"a"'), "line 9: two variants are called 'a'"),
        (HEAD + TWO.replace('"b"', '"b/c"'), "line 10: a name has"),
        (HEAD + TWO + "rtol = 1", "line 12: 'rtol' is for the whole job"),
        (HEAD + TWO + "blok = 1", "line 12: unknown option 'blok'"),
        (HEAD + TWO + "block = 8x8", "line 12"),
        (HEAD + TWO + 'entry = "f"', "a kernel or an entry, not both"),
        (HEAD + '[variant]\nname = "a"', "under [[variant]]"),
        (HEAD + TWO + 'args = "n"', "variant b: --args gives 1 argument"),
        (HEAD + TWO + 'grid = "m"', "variant b: --grid: unknown name 'm'"),
        (HEAD + 'reference = "c"\n' + TWO, "no kernel 'c'"),
        (HEAD + TWO + 'axis = "m=1,2"\nargs = "in[m], out[m], m"', 'add tunable = "m"'),
    ],
    ids=range(12),
)
def test_a_mistake_names_its_line_or_its_variant(job, config, cause):
    assert cause in job(config).expect(2).stderr


@pytest.mark.skipif(not toolkit_has("cublas_v2.h"), reason="the toolkit has no cuBLAS")
def test_the_example_links_cublas(launchbench):
    config = ROOT / "examples/tune/matmul.toml"
    plan = launchbench("tune", "--config", config, *DRY, "--axis=depth=8", "--axis=each=4").expect(
        0
    )
    assert "cublas: matmul_cublas(cublasHandle_t, int, float const*," in plan.words


@pytest.mark.parametrize(
    ("entry", "arguments", "code", "says"),
    [
        ("in_steps<2>", "in[4], out[4], 4, 0", 0, "in_steps<2>(cudaStream_t, float const*,"),
        ("in_steps<2>", "stream, in[4], out[4], 4, 0", 0, " run"),
        ("in_steps<2>", "in[4], 4", 2, "the function takes 4"),
        ("from_struct", "{in[4], 0, out[4], 4, 0}", 0, " run"),
        ("twice", "in[4], out[4], 4, 0", 2, "__global__ function call"),
        ("missing", "", 2, '"missing" is undefined'),
    ],
)
def test_entries(launchbench, entry, arguments, code, says):
    result = launchbench("tune", ENTRIES, "--entry", entry, "--args", arguments, *DRY).expect(code)
    assert says in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--entry", "f"], "is a --link missing?"),
        (["--entry", "f", "--link", "$(id)"], "--link takes a name"),
        (["--entry", "f", "--grid", 1], "launches its own work"),
        (["--link", "cublas", "--grid", 1], "--link is for --entry"),
        (["--grid", 1, "--max-configs", 5], "need --search guided"),
        (["--grid", 1, "--only", "block=7"], "nothing is swept with block=7"),
        (["--grid", 1, "--axis", "a=b+1", "--axis", "b=a*2"], "on each other: a, b"),
        (["--grid", "resident_blocks", "--shared", "grid"], "on each other"),
        (["--grid", 1, "-DX=resident_blocks"], "known only after compiling"),
        (["--grid", 1, "--axis", "f=x;y", "--flag=-D{f}"], "only letters"),
    ],
)
def test_options_that_cannot_work(tune, options, cause):
    source = "void elsewhere(); void f() { elsewhere(); } __global__ void k() {}"
    assert cause in tune(source, *options).expect(2).stderr


def test_computed_axes_in_any_order_and_behind_a_guard(tune):
    axes = ["--axis=threads=area/parts", "--axis=area=side*side", "--axis=side=8,16"]
    axes += ["--axis=parts=0,2", "--where", "parts > 0", "--block", "threads", "--grid", "sm_count"]
    result = tune("__global__ void k() {}", *axes).expect(0)
    assert starts(plan_of(result), ["32 64 8 2 32 132 ", "128 256 16 2 128 132 "])
    assert "sm_count is taken as 132" in result.words


def test_two_formulas_that_come_to_one_value_are_one_configuration(tune):
    options = ["--axis=a=2,3", "--axis=b=a*2,a+2", "--block", "b", "--grid", 1]
    assert starts(plan_of(tune("__global__ void k() {}", *options)), ["2 4 ", "3 6 ", "3 5 "])


def test_resident_blocks_follow_shared_memory_and_can_rule_a_block_out(tune):
    options = ["--block", "128,1024", "--shared", "50Ki", "--grid", "resident_blocks*sm_count"]
    assert starts(plan_of(tune("__global__ void k() {}", *options)), ["128 528 ", "1024 264 "])
    options += ["--where", "resident_blocks > 2"]
    assert starts(plan_of(tune("__global__ void k() {}", *options)), ["128 528 "])


@pytest.mark.parametrize("flag", ["-maxrregcount=regs", "-maxrregcount={regs}"])
def test_a_swept_flag_reaches_the_compiler(tune, flag):
    source = (
        (ROOT / "tests/fixtures/slow.cu").read_text().replace("__maxnreg__(SLOW ? 24 : 128)", "")
    )
    options = ["--kernel", "spills", "--args", "null, null, 0", "-DSLOW=0", "--block", 32]
    rows = plan_of(tune(source, *options, "--grid", 1, "--axis=regs=32,40", f"--flag={flag}"))
    assert starts(rows, ["32 32 1 0 32 ", "40 32 1 0 40 "])


@pytest.mark.skipif(CUDA_MAJOR < 13, reason="needs __block_size__")
def test_a_required_block_and_cluster_are_honoured(tune):
    source = "__global__ void __block_size__((48, 2, 1), (2, 1, 1)) k() {}"
    assert starts(plan_of(tune(source, "--grid", "960/block.x").expect(0)), ["48x2 20 "])
    plan = tune(source, "--block", "48x2,64", "--cluster", "2,4", "--grid", "3,4").expect(0)
    assert starts(plan_of(plan), ["48x2 2 4 "])
    for cause in (
        "requires a block of 48x2",
        "requires a cluster of 2",
        "whole number of clusters",
    ):
        assert cause in plan.words


@pytest.mark.parametrize(
    ("members", "code", "says"),
    [
        ("{.y = out[8], .size.x = 8}", 0, " run"),
        ("{size = {1, 2}, y = out[8]=zeros, scale = 1 == 1}", 0, " run"),
        ("{.sise = 1}", 2, 'has no member "sise"'),
        ("{.size = 1}", 2, "size takes 2 values"),
        ("{.y = 3}", 2, "y (float*) gets '3'"),
        ("{.size.y = 1, .size = {1, 2}}", 2, "size is given twice"),
        ("{.y = out[8], 1}", 2, "name every member, or none"),
        ("{.y = out[9 of 8]}", 2, "9 is more than its 8"),
    ],
)
def test_members_by_name(tune, members, code, says):
    source = "struct P { char c; int2 size; double scale; float* y; }; __global__ void k(P p) {}"
    result = tune(source, "--args", members, "--block", 1, "--grid", 1).expect(code)
    assert says in result.stdout + result.stderr


def test_a_guided_search_does_not_list_its_space(tune):
    options = [*(f"--axis={axis}=1:1000:+1" for axis in "abcdef"), "--where", "a < b", "--grid", 1]
    assert "--search guided" in tune("__global__ void k() {}", *options).expect(2).stderr
    plan = tune("__global__ void k() {}", *options, "--search", "guided").expect(0)
    assert "6000000000000000000 combinations" in plan.words
    assert all(int(row.split()[0]) < int(row.split()[1]) for row in plan_of(plan))


def test_a_shared_condition_leaves_a_variant_without_that_axis_alone(job):
    rows = plan_of(job(HEAD + 'where = "t > 0"\n' + TWO).expect(0))
    assert starts(rows, ["a 64 32 t=1 ", "a 64 32 t=2 ", "b 64 32 1 "])


def test_an_empty_list_clears_what_a_variant_would_inherit(job):
    config = HEAD + 'define = "y=("\n[[variant]]\nname = "b"\nkernel = "plain"\n'
    job(config).expect(2)
    job(config + "define = []").expect(0)


def test_formulas_sweep_a_grid_and_words_stay_words(tune):
    options = ["--axis=grid=sm_count,2*sm_count", "--axis=mode=block-sum", "--block", 1]
    rows = plan_of(tune("__global__ void k() {}", *options).expect(0))
    assert starts(rows, ["block-sum 1 132 ", "block-sum 1 264 "])
    rows = plan_of(tune("__global__ void k() {}", *options, "--only", "grid=2*sm_count"))
    assert starts(rows, ["block-sum 1 264 "])


def test_a_guided_search_outlasts_a_first_batch_that_does_not_compile(tune):
    options = ["--axis=V=1:9999:+1", "-DV", "--block", 1, "--grid", 1, "--search", "guided"]
    assert (
        "failed" in tune("__global__ void k() { static_assert(V == 7); }", *options).expect(1).words
    )
    assert "does not compile" in tune("__global__ void k() { oops; }", *options).expect(2).stderr
