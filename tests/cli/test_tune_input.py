"""What `tune` accepts and refuses, through --dry-run."""

import os
import signal
import subprocess

import numpy as np
import pytest
from programs import NVCC, ROOT

SAXPY = (ROOT / "examples/tune/saxpy.cu").read_text()
SAXPY_ARGS = "n, 2.0, in[n], inout[n]"
SIGNATURE = "saxpy(int, float, float const*, float*)"
MANY = """
namespace ns { template <class T, int N> __global__ void k(T* p) { *p = N; } }
__global__ void twice(float* p) { *p = 1; }
__global__ void twice(int* p, int n) { *p = n; }
extern "C" __global__ void plain(double* p, long n) { *p = n; }
static __global__ void __launch_bounds__(64) hidden(unsigned char* p) { *p = 1; }
__device__ int table[4][2];
"""


@pytest.fixture
def tune(launchbench, tmp_path):
    def dry_run(source, arguments, *options, name="k.cu", grid="ceil(n/block.x)"):
        if source is not None:
            (tmp_path / name).write_bytes(source if isinstance(source, bytes) else source.encode())
        fixed = ["--dry-run", "--arch", "sm_90", "--axis", "n=1000", "--block", "256"]
        return launchbench("tune", name, "--args", arguments, "--grid", grid, *fixed, *options)

    return dry_run


def test_plan_shows_the_grid_and_names_each_limit(tune):
    options = ["--block", "32,2048,1x1x128", "--axis", "kib=64,300", "--shared", "kib*1024"]
    plan = tune(SAXPY, SAXPY_ARGS, *options).expect(0).words
    assert SIGNATURE in plan
    assert "NVRTC" in plan
    assert "1000 64 32 32 65536" in plan
    assert plan.count(" run ") == 1
    for limit in ("1024 threads", "64 for block.z", "limit of 232448"):
        assert limit in plan


@pytest.mark.parametrize(
    ("block", "launch"),
    [
        ([], "block 256 and grid 4."),
        (["--reference-block", 100], "block 100 and grid 10."),
        (["--reference-block", 4096], "block 4096 and grid 1, and cannot run: over the device's"),
    ],
)
def test_plan_shows_the_launch_of_the_reference(tune, block, launch):
    plan = tune(SAXPY, SAXPY_ARGS, "--reference", "saxpy", *block).words
    assert f"the reference saxpy gets {launch}" in plan


def test_a_config_file_is_not_taken_for_source(launchbench):
    refusal = launchbench("tune", ROOT / "examples/tune/reduce.toml").expect(2)
    assert "put --config before it" in refusal.stderr


@pytest.mark.parametrize("name", ["reduce", "transpose"])
def test_example_configs_compile(launchbench, name):
    config = ROOT / f"examples/tune/{name}.toml"
    plan = launchbench("tune", "--config", config, "--dry-run", "--arch", "sm_90").expect(0)
    assert " run" in plan.stdout


def test_command_line_overrides_a_windows_config(launchbench, tmp_path):
    (tmp_path / "k.cu").write_text(SAXPY)
    lines = [
        'file = "k.cu"',
        f'args = "{SAXPY_ARGS}"',
        "axis = [",
        ' "n=10,20", # sizes',
        "]",
        'block = "32,64"',
    ]
    lines += ['grid = "ceil(n / block.x)"  # a comment', "dry_run = true", 'arch = "sm_90"']
    (tmp_path / "c.toml").write_text("\r\n".join(lines), encoding="utf-8-sig")
    assert "4 configurations" in launchbench("tune", "--config", "c.toml").expect(0).stdout
    assert "2 configurations" in launchbench("tune", "--config", "c.toml", "--axis", "n=5").stdout
    (tmp_path / "c.toml").write_text("blocks = 3")
    assert "unknown option 'blocks'" in launchbench("tune", "--config", "c.toml").expect(2).stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("2.5, 2.0, in[n], inout[n]", "parameter 1"),
        ("1<<40, 2.0, in[n], inout[n]", "no valid int"),
        ("n, 1e39, in[n], inout[n]", "no valid float"),
        ("n, 2.0, 7, inout[n]", "a pointer takes a buffer"),
        ("n, in[n], in[n], inout[n]", "not a pointer"),
        ("n, 2.0, out[n], inout[n]", "cannot write"),
        ("n, 2.0, double:in[n], inout[n]", "its type is float"),
        ("n, 2.0, in[n]", "gives 3 arguments"),
    ],
)
def test_wrong_arguments_are_refused_with_the_signature(tune, arguments, cause):
    message = tune(SAXPY, arguments).expect(2).stderr
    assert cause in message
    assert SIGNATURE in message


@pytest.mark.parametrize(
    ("kernel", "arguments", "shown"),
    [
        ("ns::k<float,4>", "out[1]", "ns::k<float, 4>(float*)"),
        ("ns::k<short, block.x/2>", "out[1]", "ns::k<short, 128>(short*)"),
        ("twice(int*, int)", "out[1], 3", "twice(int*, int)"),
        ("plain", "out[1], 1<<40", "plain(double*, long)"),
        ("hidden", "out[1]", "__launch_bounds__ of 64"),
    ],
)
def test_kernels_resolve(tune, kernel, arguments, shown):
    result = tune(MANY, arguments, "--kernel", kernel, "--set", "table=range").expect(0)
    assert shown in result.words


@pytest.mark.parametrize(
    ("options", "parts"),
    [
        (["--kernel", "twise"], ["no kernel 'twise'", "twice(float*)", "k<...>", "plain"]),
        (["--kernel", "table"], ["no kernel 'table'"]),
        (["--kernel", "twice"], ["overloaded", "twice(int*, int)"]),
        (["--kernel", "ns::k"], ["is a template"]),
        (["--kernel", "hidden", "--set", "tabel=1"], ["no device variable 'tabel'", "table"]),
        ([], ["several kernels"]),
    ],
)
def test_unusable_names_list_the_candidates(tune, options, parts):
    message = tune(MANY, "out[1]", *options).expect(2).stderr
    assert all(part in message for part in parts), message


def test_a_tutorial_file_compiles_unedited_and_no_shell_sees_its_path(tune, tmp_path):
    folder = tmp_path / "my $(touch hit) `touch hit`, 'files'"
    (folder / "inc").mkdir(parents=True)
    (folder / "sibling.h").write_text("#define SCALE 2\n")
    (folder / "inc/far.h").write_text("#include <vector>\n")
    source = b"""\xef\xbb\xbf#include <stdio.h> // caf\xe9
        #include <cuda_fp16.h>
        #include <cuda_bf16.h>
        #include <far.h>
        #include "sibling.h"
        static_assert(WIDTH == 128 && sizeof(TEXT) == 13);
        __global__ void k(const half* a, __nv_bfloat16* b, half s) { *b = float(*a * s) * SCALE; }
        int main() { std::vector<int> v; k<<<1, 1>>>(0, 0, 0); puts("hi"); }"""
    options = ["-I", folder / "inc", "-DWIDTH=block.x/2", "-D", 'TEXT="$(touch hit)"']
    name = f"{folder.name}/a b.cu"
    result = tune(source.replace(b"\n", b"\r\n"), "in[n], out[n], 0.5", *options, name=name)
    assert "nvcc" in result.expect(0).stdout
    assert not list(tmp_path.rglob("hit"))
    assert "only letters" in tune(SAXPY, SAXPY_ARGS, "--flag=-DX=$(id)").expect(2).stderr


def test_structs_vectors_and_enums(tune):
    source = """
        struct View { int n; float* data; }; enum Mode { a, b };
        __global__ void k(View v, int2 size, Mode m, float4* q, void* raw, int* unused) {}"""
    good = "{int:n, float:out[n]}, {1, 2}, 1, in[n], char:in[9], null"
    assert "k(View, int2, Mode, float4*, void*, int*)" in tune(source, good).expect(0).stdout
    assert (
        "it has 2 members (int, float*)"
        in tune(source, good.replace("int:n, ", "")).expect(2).stderr
    )
    assert "float:in[3*n]" in tune(source, good.replace("char:", "")).expect(2).stderr


def test_compile_errors_show_the_users_line(tune):
    assert "k.cu(3)" in tune("\n\n__global__ void k() { oops; }", "").expect(2).stderr
    source = "__global__ void k() {\n static_assert(V != 2); }"
    partly = tune(source, "", "--axis", "V=1,2,3", "-D", "V").expect(1).words
    assert "3 binaries" in partly
    assert "k.cu(2)" in partly


@pytest.mark.parametrize("host_code", ["", "int main() {}"])
def test_macros_mean_what_they_would_to_the_compiler(tune, host_code):
    source = "#define TILE 16\n__global__ void k() {}" + host_code
    assert "#ifndef TILE" in tune(source, "", "--axis", "TILE=8,16", "-DTILE").expect(2).stderr
    source = f"""{"#include <cassert>" if host_code else ""}
        __host__ __device__ constexpr int threads(int warps) {{ return 32 * warps; }}
        __global__ void __launch_bounds__(threads(8)) k() {{
          static_assert(sizeof(STEP) == sizeof(float));
          assert(compiles only when asserts are off);
        }} {host_code}"""
    tune(source, "", "-D", "STEP=1.0f/n", "-DNDEBUG").expect(0)


def test_an_endless_compile_is_killed(tune, tmp_path):
    os.mkfifo(tmp_path / "never.h")
    message = tune('#include "never.h"\n' + SAXPY, SAXPY_ARGS, "--timeout", 1).expect(2).stderr
    assert "did not finish" in message


@pytest.mark.parametrize(
    ("source", "name", "cause"),
    [
        (None, "k.cu", "cannot read"),
        (b" \n", "k.cu", "is empty"),
        (b"\x7fELF\0\0", "k.cu", "binary"),
        (SAXPY.encode("utf-16"), "k.cu", "UTF-16"),
        (b"int x;", "k.cu", "no __global__"),
        (b"text", "k.cubin", "not a cubin"),
        (b"text", "k.ptx", "does not compile"),
    ],
    ids=range(7),
)
def test_files_that_are_no_kernel(tune, source, name, cause):
    assert cause in tune(source, "", name=name).expect(2).stderr


@pytest.mark.parametrize("kind", ["ptx", "cubin"])
@pytest.mark.parametrize("linkage", ["", 'extern "C" '])
def test_compiled_files(tune, tmp_path, kind, linkage):
    (tmp_path / "k.cu").write_text(SAXPY.replace("__global__", linkage + "__global__"))
    command = [NVCC, f"-{kind}", "-arch=sm_90", "k.cu"]
    subprocess.run(command, cwd=tmp_path, check=True)
    plan = tune(None, SAXPY_ARGS, name=f"k.{kind}").expect(0).words
    assert ("does not record" in plan) == bool(linkage)
    assert "takes 4" in tune(None, "n", name=f"k.{kind}").expect(2).stderr
    if kind == "cubin":
        other = tune(None, SAXPY_ARGS, "--arch", "sm_80", name="k.cubin").expect(2)
        assert "sm_90 does not run on sm_80" in other.stderr
        cut = (tmp_path / "k.cubin").read_bytes()[:900]
        assert "cut short" in tune(cut, SAXPY_ARGS, name="k.cubin").expect(2).stderr


@pytest.mark.parametrize(("dtype", "is_copied"), [("float32", False), ("float64", True)])
def test_an_npy_file_is_copied_only_to_convert_it(launchbench, tmp_path, dtype, is_copied):
    np.save(tmp_path / "x.npy", np.ones(1 << 20, dtype))
    job = [ROOT / "examples/tune/saxpy.cu", "--args", "1Mi, 2, in[1Mi]=x.npy, inout[1Mi]"]
    job += ["--block", 256, "--grid", 4096, "--dry-run", "--arch", "sm_90"]
    done = launchbench("tune", *job, under=["prlimit", f"--fsize={1 << 20}"])
    assert (done.code != 0) == is_copied, done.stderr


def test_npy_files_must_fit(tune, tmp_path):
    np.save(tmp_path / "x1000.npy", np.ones((10, 100)))
    np.save(tmp_path / "short.npy", np.ones(9, dtype=np.float32))
    tune(SAXPY, "n, 2, in[n]=x{n}.npy, inout[n]", "--expect", "x1000.npy").expect(0)
    assert "9 values" in tune(SAXPY, SAXPY_ARGS, "--expect", "short.npy").expect(2).stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--grid", "ceil(m/block.x)"], "unknown name 'm'"),
        (["--grid", "n/(block.x-256)"], "division by zero"),
        (["--block", "0"], "1 or more"),
        (["--grid", "64,64"], "--grid 64,64 repeats one value"),
        (["--shared", "-1"], "0 or more"),
        (["--where", "block.x > 999"], "leaves no configuration"),
        (["--axis", "a=1:1000:+1", "--axis", "b=1:1000:+1"], "1000000 cases"),
        (["--axis", "cache=hot"], "warm, written and cold"),
        (["--axis", "name=1"], "a column of the results"),
        (["--arch", "hopper"], "such as sm_90"),
    ],
)
def test_bad_sweeps(tune, options, cause):
    assert cause in tune(SAXPY, SAXPY_ARGS, *options).expect(2).stderr


STRUCTS = """#include <cuda_fp16.h>
    enum class Mode : short { a };
    struct Flat { float* y; int n; float a; };
    struct Nested { char c; struct { double d; bool b; } in; int row[2]; alignas(16) float4 v; };
    struct Mixed { const half* __restrict__ x; half s; Mode m; dim3 size; float2* q; };
    struct Made { __host__ __device__ Made() {} int n; float a; };
    class Hidden { int n; float a; };
    struct Bits { int low : 4; int high : 4; };
    template <class T> __global__ void k(T value) {}"""


@pytest.mark.parametrize(
    ("struct", "members", "code", "says"),
    [
        ("Flat", "out[n], n, 0.5", 0, " run"),
        ("Flat", "float:out[n], unsigned:n, float:0.5", 0, " run"),
        ("Flat", "float:out[n], int:n", 2, "3 members (float*, int, float)"),
        ("Flat", "float:out[n], float:0.5, int:n", 2, "member 2 (int) gets 'float:0.5'"),
        ("Flat", "double:out[n], n, 0.5", 2, "member 1 (float*)"),
        ("Flat", "long:0, n, 0.5", 2, "takes a buffer"),
        ("Flat", "out[n], 0.5, 0.5", 2, "0.5 is no valid int"),
        ("Nested", "1, 2.0, true, 3, 4, 5, 6, 7, 8", 0, " run"),
        ("Nested", "1, 2.0, 7, 3, 4, 5, 6, 7, 8", 2, "member 3 (bool)"),
        ("Mixed", "in[n], 0.5, 0, 1, 2, 3, float2:out[n]", 0, " run"),
        ("Mixed", "out[n], 0.5, 0, 1, 2, 3, null", 2, "cannot write"),
        ("Made", "float:1, int:2", 2, "member 1 (int)"),
        ("Hidden", "int:1, float:2", 0, "Only the size of Hidden"),
        ("Bits", "int:1", 0, "Only the size of Bits"),
    ],
)
def test_struct_members_are_checked_one_by_one(tune, struct, members, code, says):
    result = tune(STRUCTS, f"{{{members}}}", "--kernel", f"k<{struct}>").expect(code)
    assert says in result.stdout + result.stderr
    assert ("Only the size" in result.stdout) == says.startswith("Only")


def test_padding_is_not_among_a_structs_items(tune):
    source = "struct P { int n; float* y; }; __global__ void k(P p) {} int main() {}"
    assert "Only" not in tune(source, "{int:n, float:out[n]}").expect(0).stdout
    refusal = tune(source, "{int:n, int:0, float:out[n]}").expect(2).stderr
    assert "it has 2 members (int, float*), and this gives 3" in refusal


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz_archives(tune, tmp_path, save):
    def run(name):
        return tune(SAXPY, f"n, 2, in[n]={name}, inout[n]")

    save(tmp_path / "one", np.ones(1000))
    save(tmp_path / "two", x=np.ones(1000), short=np.ones(9))
    run("one.npz").expect(0)
    run("two.npz:x").expect(0)
    assert "9 values" in run("two.npz:short").expect(2).stderr
    assert "it has: x, short" in run("two.npz").expect(2).stderr
    damaged = bytearray((tmp_path / "one.npz").read_bytes())
    damaged[100] ^= 1
    (tmp_path / "one.npz").write_bytes(damaged)
    assert "damaged" in run("one.npz").expect(2).stderr
    (tmp_path / "one.npz").write_bytes(damaged[:-30])
    assert "cut short" in run("one.npz").expect(2).stderr


def test_npz_with_the_headers_of_a_large_archive(tune, tmp_path, monkeypatch):
    monkeypatch.setattr("zipfile.ZIP64_LIMIT", 10)
    np.savez_compressed(tmp_path / "large", short=np.ones(9), x=np.ones(1000))
    tune(SAXPY, "n, 2, in[n]=large.npz:x, inout[n]").expect(0)


def test_bfloat16_data_loads_and_its_bits_are_not_taken_for_values(tune, tmp_path):
    source = "#include <cuda_bf16.h>\n__global__ void k(const __nv_bfloat16* x, const bool* b) {}"
    bits = (np.float32([0, 1, 1.5]).view(np.uint32) >> 16).astype(np.uint16)
    np.save(tmp_path / "raw", bits.view("V2"))
    np.save(tmp_path / "bits", bits + 1)
    tune(source, "in[3]=raw.npy, null").expect(0)
    assert "element 2 is 1.5" in tune(source, "null, in[3]=raw.npy").expect(2).stderr
    assert "may be the bits" in tune(source, "in[3]=bits.npy, null").expect(2).stderr


@pytest.mark.parametrize("kind", ["cu", "cubin"])
def test_a_name_too_long_for_the_demangler(tune, tmp_path, kind):
    numbers = ", ".join(map(str, range(300)))
    source = f"""template <int...> struct L {{ int a; }}; using P = L<{numbers}>;
        namespace ns {{ __global__ void k(double* y, P p) {{ *y = p.a; }} }}"""
    (tmp_path / "k.cu").write_text(source)
    subprocess.run([NVCC, "-cubin", "-arch=sm_90", "k.cu"], cwd=tmp_path, check=True)
    plan = tune(None, "out[1], {int:1}", "--kernel", "ns::k", name=f"k.{kind}").expect(0).words
    assert ("ns::k(double*, a type" if kind == "cu" else "ns::k(8 bytes, 4 bytes)") in plan


@pytest.mark.parametrize(
    ("options", "shown"),
    [
        (["--kernel", "k<V<V<T, N>, N*2>>"], "k<V<V<short, 3>, 6> >"),
        (["--kernel", "k<V<const T*, (N>2)>>"], "k<V<short const*, 1> >"),
        (["--kernel", "k<V<int, 1<<N>::type>"], "k<int>"),
        (["--kernel", "k<A>", "-D", "A=V<T,N+1>"], "k<V<short, 4> >"),
    ],
)
def test_axes_inside_nested_template_arguments(tune, options, shown):
    source = """template <class T, int N> struct V { using type = T; };
        template <class X> __global__ void k() {}"""
    assert shown in tune(source, "", "--axis", "N=3", "--axis", "T=short", *options).expect(0).words


def test_instructions_of_one_architecture_alone(tune, tmp_path):
    source = '__global__ void k() { asm("wgmma.fence.sync.aligned;"); }'
    assert "for sm_90a" in tune(source, "").expect(0).words
    subprocess.run([NVCC, "-ptx", "-arch=sm_90a", "k.cu"], cwd=tmp_path, check=True)
    tune(None, "", name="k.ptx").expect(0)


@pytest.mark.parametrize(
    ("head", "tail", "code"),
    [
        ("#undef W\n#define W 4", "", 2),
        ("#ifdef W\n#undef W\n#endif\n#define W 4", "", 2),
        ("#undef W\nconstexpr int W = 4;", "", 2),
        ("", "#undef W", 0),
    ],
)
def test_a_macro_that_the_file_takes_back_is_refused(tune, head, tail, code):
    source = f"{head}\n__global__ void k(int* y) {{ *y = W; }}\n{tail}"
    tune(source, "out[1]", "--axis", "W=1,2", "-DW").expect(code)


def test_nvcc_works_under_a_parent_that_ignores_sigchld(launchbench, tmp_path):
    (tmp_path / "k.cu").write_text("#include <cstdio>\n__global__ void k() {}")
    ignoring = {"preexec_fn": lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN)}
    launchbench("tune", "k.cu", "--grid", 1, "--dry-run", "--arch", "sm_90", **ignoring).expect(0)
