"""Many binaries in one compilation, and the compile cache."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from programs import NVCC


@pytest.fixture
def tune(launchbench, tmp_path):
    def dry_run(source, *options, **more):
        (tmp_path / "k.cu").write_text(source)
        fixed = ["--dry-run", "--arch", "sm_80", "--args", "out[1]", "--block", 1, "--grid", 1]
        return launchbench("tune", "k.cu", *fixed, *options, **more)

    return dry_run


def cache_entries():
    return {
        path: path.stat().st_mtime_ns for path in Path(os.environ["LAUNCHBENCH_CACHE"]).iterdir()
    }


@pytest.mark.parametrize("host_code", ["", "int main() {}"])
def test_an_invalid_binary_takes_no_other_down(tune, host_code):
    source = """template <int V> __global__ void k(int* y) {
        static_assert(V != 2, "two");
        __shared__ volatile int cells[V == 3 ? 60000 : 1];
        if (V == 5) asm("no such instruction;");
        *y = cells[*y]; }"""
    one_core = {"preexec_fn": lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])}
    for _from_cache in (False, True):
        plan = tune(source + host_code, "--kernel", "k<V>", "--axis", "V=1:6:+1", **one_core)
        words = plan.expect(1).words.split()
        outcomes = [word for word in words if word in ("run", "skipped", "failed")]
        assert outcomes[:6] == ["run", "failed", "skipped", "run", "failed", "run"]


KERNEL = "template <int V> __global__ void k(int* y) { *y = V; }\n"


@pytest.mark.parametrize(
    ("fault", "options", "error"),
    [
        ("void host(torch::Tensor t) {}", ["--kernel=k<1>"], "k.cu(2): error: name followed by"),
        ("void host(torch::Tensor t) {}", ["--kernel=k<V>", "--axis=V=1:6:+1"], "k.cu(2): error"),
        ("struct Open {}", ["--kernel=k<1>"], 'expected a ";"'),
        ("void open() {", ["--kernel=k<1>"], 'expected a "}"'),
    ],
)
def test_the_users_error_is_not_replaced_by_one_in_our_code(tune, fault, options, error):
    message = tune(KERNEL + fault, *options).expect(2).stderr
    assert error in message
    assert "launchbench_" not in message


SOURCE = '#include "outer.h"\n__global__ void k(int* y) { static_assert(VALUE == WANTED); }'


@pytest.fixture
def headers(tmp_path):
    (tmp_path / "far").mkdir()
    (tmp_path / "near").mkdir()
    (tmp_path / "outer.h").write_text("#if 1\n  #  include <inner.h>\n#endif\n")
    (tmp_path / "far/inner.h").write_text("#define VALUE 1\n")
    return ["-I", "near", "-I", "far", "-DWANTED=1"]


HOST_CODE = "\nint main() {}"


@pytest.mark.parametrize("host_code", ["", HOST_CODE], ids=["NVRTC", "nvcc"])
def test_a_second_run_compiles_nothing(tune, tmp_path, headers, host_code):
    """Large libraries include through macros."""
    (tmp_path / "outer.h").write_text("#define NAME <inner.h>\n#include NAME\n")
    first = tune(SOURCE + host_code, *headers).expect(0)
    entries = cache_entries()
    (tmp_path / "results").mkdir()
    (tmp_path / "near/unrelated.h").touch()
    assert tune(SOURCE + host_code, *headers).expect(0).stdout == first.stdout
    assert cache_entries() == entries
    # One says which kernel the file has, and the other is that kernel's binary.
    assert sum(path.suffix == ".variant" for path in entries) == 2


@pytest.mark.parametrize("header", ["far/inner.h", "near/inner.h"], ids=["edited", "shadowed"])
@pytest.mark.parametrize(
    "outer",
    [
        "#include <inner.h>",
        "#define NAME <inner.h>\n#include NAME",
        "\ufeff#include <inner.h>",
        "/* a\n b */ #include <inner.h>",
        "%:include <inner.h>",
        "# /**/ include <inner.h>",
        "#define TEXT(x) #x\n#include TEXT(inner.h)",
    ],
)
def test_another_header_is_never_hidden_by_the_cache(tune, tmp_path, headers, header, outer):
    (tmp_path / "outer.h").write_text(outer + "\n", encoding="utf-8")
    tune(SOURCE, *headers).expect(0)
    before = (tmp_path / "far/inner.h").stat()
    (tmp_path / header).write_text("#define VALUE 2\n")
    os.utime(tmp_path / header, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "static assertion" in tune(SOURCE, *headers).expect(2).stderr


@pytest.mark.parametrize(
    ("outer", "new_header"),
    [
        ('#include "sub/middle.h"', "sub/inner.h"),
        (
            "#define HAS(x) __has_include(x)\n#if HAS(<new/flag.h>)\n#define VALUE 2\n"
            "#else\n#define VALUE 1\n#endif",
            "far/new/flag.h",
        ),
    ],
    ids=["beside its includer", "only asked about"],
)
def test_a_header_that_appears_is_noticed(tune, tmp_path, headers, outer, new_header):
    for folder in ("sub", "far/new"):
        (tmp_path / folder).mkdir()
    (tmp_path / "sub/middle.h").write_text('#include "inner.h"\n')
    (tmp_path / "outer.h").write_text(outer + "\n")
    tune(SOURCE, "--kernel=k", *headers).expect(0)
    (tmp_path / new_header).write_text("#define VALUE 2\n")
    assert "static assertion" in tune(SOURCE, "--kernel=k", *headers).expect(2).stderr


@pytest.mark.parametrize("change", ["edited", "relinked", "folder made"])
def test_headers_from_nvccs_variables_are_followed(tune, tmp_path, change):
    """gcc lists a system header by its real path where that is shorter, as it is here."""
    for name, value in (("a", 1), ("b", 2)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "my #1 header.h").write_text(f"#define VALUE {value}\n")
    link = tmp_path / "current"
    link.symlink_to("a")
    env = {"NVCC_APPEND_FLAGS": f"-isystem {tmp_path}/later -isystem {link}"}
    source = "#include <my #1 header.h>\n__global__ void k(int*) { static_assert(VALUE == 1); }"
    tune(source, "--kernel=k", env=env).expect(0)
    assert cache_entries()
    if change == "edited":
        (link / "my #1 header.h").write_text("#define VALUE 2\n")
    elif change == "relinked":
        link.unlink()
        link.symlink_to("b")
    else:
        (tmp_path / "b").rename(tmp_path / "later")
    assert "static assertion" in tune(source, "--kernel=k", env=env).expect(2).stderr


def test_a_static_library_is_followed(launchbench, tmp_path):
    def archive_with(function):
        (tmp_path / "own.c").write_text(f"void {function}(void) {{}}")
        for command in (["gcc", "-c", "own.c"], ["ar", "rcs", "libown.a", "own.o"]):
            subprocess.run(command, cwd=tmp_path, check=True)

    (tmp_path / "k.cu").write_text('extern "C" void help(); void run(int*) { help(); }')
    job = ["k.cu", "--entry=run", "--link=own", "--args=out[1]", "--dry-run", "--arch=sm_80"]
    env = {"NVCC_APPEND_FLAGS": f"-L{tmp_path}"}
    archive_with("help")
    launchbench("tune", *job, env=env).expect(0)
    assert cache_entries()
    archive_with("other")
    assert "undefined reference" in launchbench("tune", *job, env=env).expect(2).stderr


def test_a_header_that_changes_during_the_compilation_is_not_vouched_for(tune, tmp_path, headers):
    compiler = tmp_path / "g++"
    edit = f'case "$*" in *.ii*) echo "#define VALUE 2" > {tmp_path}/far/inner.h;; esac'
    compiler.write_text(f'#!/bin/sh\ng++ "$@" || exit\n{edit}\n')
    compiler.chmod(0o755)
    job = [SOURCE + HOST_CODE, "--kernel=k", *headers]
    env = {"NVCC_APPEND_FLAGS": f"-ccbin={compiler}"}
    tune(*job, env=env).expect(0)
    assert "VALUE 2" in (tmp_path / "far/inner.h").read_text()
    assert "static assertion" in tune(*job, env=env).expect(2).stderr


@pytest.mark.parametrize("change", ["-DWANTED=2", "--flag=-DBREAK", "--arch=sm_75"])
def test_other_options_are_never_hidden_by_the_cache(tune, headers, change):
    source = SOURCE + "\n#if defined BREAK || __CUDA_ARCH__ == 750\n#error\n#endif"
    tune(source, *headers).expect(0)
    tune(source, *headers, change).expect(2)


def test_a_damaged_or_unwritable_cache_costs_only_time(tune, tmp_path, headers):
    first = tune(SOURCE, *headers).expect(0)
    for path in list(cache_entries()):
        path.write_bytes(path.read_bytes()[:-1] + b"?")
        assert tune(SOURCE, *headers).expect(0).stdout == first.stdout
    tune(SOURCE, *headers, env={"LAUNCHBENCH_CACHE": str(tmp_path / "outer.h/below")}).expect(0)


def idle_macros(done):
    return re.findall(r"the macro (\w+) that was compiled gives the same code", done.words)


MACROS = """
__constant__ int table[2] = {IN_TABLE};
static __device__ int one, two;
__device__ int* chosen = IN_ADDRESS == 1 ? &one : &two;
__global__ void other(int* y) { *y = IN_OTHER; }
namespace {
template <int V> __global__ void __launch_bounds__(32 * IN_BOUNDS) k(int* y) {
  static_assert(IN_CHECK == 1);
  *y = V * IN_CODE + table[*y] + *chosen + 0 * TIMES_ZERO;
}}"""


def test_only_the_macros_that_change_nothing_are_named(tune):
    """All follow one axis, so no two configurations differ in one macro alone."""
    idle = ["IN_OTHER", "MISSPELT", "TIMES_ZERO"]
    live = ["IN_TABLE", "IN_ADDRESS", "IN_BOUNDS", "IN_CHECK", "IN_CODE"]
    macros = [f"-D{name}=x" for name in idle + live]
    assert idle_macros(tune(MACROS, "--kernel=k<1>", "--axis=x=1,2", *macros).expect(1)) == idle


@pytest.mark.parametrize("search", [[], ["--search=guided", "--max-configs=1"]])
def test_a_macro_that_matters_only_sometimes_is_not_idle(tune, search):
    source = "template <int V> __global__ void k(int* y) { *y = V == 1 ? 0 : SOME; }"
    axes = ["--axis=V=1,2", "--axis=SOME=1,2", "--axis=NONE=1,2", "-DSOME", "-DNONE"]
    found = idle_macros(tune(source, "--kernel=k<V>", *axes, *search).expect(0))
    assert found == ["NONE"]


@pytest.mark.parametrize(
    ("guard", "options", "is_named"),
    [
        ("#ifndef ITEMS", [], True),
        ("# if !defined(ITEMS)", [], True),
        ("#ifndef ITEMS", ["-DITEMS"], False),
        ("#ifndef ITEMS", ["-DITEMS=4"], False),
        ("#ifndef ITEMS", ["--flag=-DITEMS={ITEMS}"], False),
        ("#ifndef ITEMS_H", [], False),
    ],
)
def test_an_axis_that_does_not_reach_the_macro_of_its_name_is_named(tune, guard, options, is_named):
    source = f"{guard}\n#define ITEMS 1\n#endif\n__global__ void k(int* y) {{ *y = ITEMS; }}"
    done = tune(source, "--axis=ITEMS=1,2", "--shared=4*ITEMS", *options).expect(0)
    assert ("The macro ITEMS keeps its default" in done.words) == is_named


def test_a_macro_in_an_entrys_host_code_is_not_idle(launchbench, tmp_path):
    source = """namespace { __global__ void k(int* y) { *y = 1; } }
        void run(int* y) { k<<<1, THREADS>>>(y); }"""
    (tmp_path / "k.cu").write_text(source)
    job = ["k.cu", "--entry=run", "--args=out[1]", "--dry-run", "--arch=sm_80", "--axis=x=1,2"]
    done = launchbench("tune", *job, "-DTHREADS=x", "-DTHRAEDS=x").expect(0)
    assert idle_macros(done) == ["THRAEDS"]


EXTENSION = """#include <torch/extension.h>
__global__ void k(c10::Half* y) { y->bits = VALUE; }
int bound() { return 0; }"""


def test_pytorchs_headers_are_found_without_importing_it(tune, tmp_path):
    package = tmp_path / "my packages/torch"
    inner = package / "include/torch/csrc/api/include/torch"
    inner.mkdir(parents=True)
    (package / "__init__.py").write_text("raise SystemExit")
    (package / "include/torch/extension.h").write_text("#include <torch/all.h>\n#define VALUE 1")
    (inner / "all.h").write_text("namespace c10 { struct Half { unsigned short bits; }; }")
    plan = tune(EXTENSION, env={"PYTHONPATH": str(package.parent)}).expect(0)
    assert "k(c10::Half*)" in plan.stdout

    (package / "include/torch/extension.h").unlink()
    refusal = tune(EXTENSION, env={"PYTHONPATH": str(package.parent)}).expect(2)
    assert "PyTorch's headers are found if" in refusal.stderr


def test_cutlasss_scalar_types_need_no_prefix(tune):
    source = """namespace cutlass { struct bfloat16_t { unsigned short storage; }; }
        __global__ void k(cutlass::bfloat16_t* y) { y->storage = 1; }"""
    assert "k(cutlass::bfloat16_t*)" in tune(source).expect(0).stdout


NAMED_IN_EVERY_WAY = """
struct A {};
struct B {};
#define DIVIDES(by) { *y = *y / (y[1] + by); }
extern "C" __global__ void in_c(float* y) DIVIDES(1)
static __global__ void is_static(float* y) DIVIDES(2)
namespace { __global__ void unnamed(float* y) DIVIDES(3) }
namespace space { extern "C" __global__ void in_c_too(float* y) DIVIDES(4) }
__global__ void twice(float* y) DIVIDES(5)
__global__ void twice(double* y) DIVIDES(6)
template <class, class, class> __global__ void S1_(float* y) DIVIDES(7)
template __global__ void S1_<A, B, A>(float*);
template __global__ void S1_<A, B, B>(float*);
"""


@pytest.mark.parametrize("flags", [[], ["--flag=-std=c++11"]])
@pytest.mark.parametrize("host_code", ["", "int main() {}"])
def test_each_kernel_is_found_by_its_name(tune, host_code, flags):
    signatures = ["twice(float*)", "twice(double*)"]
    names = ["in_c", "is_static", "unnamed", "space::in_c_too", "S1_<A, B, A>", "S1_<A, B, B>"]
    for name in [*signatures, *names]:
        plan = tune(NAMED_IN_EVERY_WAY + host_code, "--kernel", name, *flags).expect(0)
        assert plan.stdout.startswith(name.removeprefix("space::")), name


def test_a_kernel_has_the_code_that_the_users_own_build_gives_it(tune, tmp_path):
    """Storing its address would change a division's code, and storing another's its registers."""
    source = '#include <cstdio>\nextern "C" __global__ void k(float* y) { *y /= y[1]; }'
    plan = tune(source).expect(0)
    build = [NVCC, "-cubin", "-arch=sm_80", "-Xptxas=-v", "k.cu"]
    log = subprocess.run(build, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    registers = re.search(r"Used (\d+) registers", log)[1]
    assert plan.words.endswith(f" {registers} 0 run")

    def code_in(path):
        dump = ["readelf", "--hex-dump=.text.k", path]
        return subprocess.run(dump, capture_output=True, text=True, check=False).stdout

    plain = code_in(tmp_path / "k.cubin")
    assert plain != ""
    assert plain in [code_in(path) for path in cache_entries()]
