"""Many variants in one compilation, and the compile cache."""

import os
from pathlib import Path

import pytest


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
def test_an_invalid_variant_takes_no_other_down(tune, host_code):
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


SOURCE = '#include "outer.h"\n__global__ void k(int* y) { static_assert(VALUE == WANTED); }'


@pytest.fixture
def headers(tmp_path):
    (tmp_path / "far").mkdir()
    (tmp_path / "near").mkdir()
    (tmp_path / "outer.h").write_text("#if 1\n  #  include <inner.h>\n#endif\n")
    (tmp_path / "far/inner.h").write_text("#define VALUE 1\n")
    return ["-I", "near", "-I", "far", "-DWANTED=1"]


def test_a_second_run_compiles_nothing(tune, headers):
    first = tune(SOURCE, *headers).expect(0)
    entries = cache_entries()
    assert tune(SOURCE, *headers).expect(0).stdout == first.stdout
    assert cache_entries() == entries != {}


@pytest.mark.parametrize("header", ["far/inner.h", "near/inner.h"], ids=["edited", "shadowed"])
@pytest.mark.parametrize(
    "outer",
    [
        "#include <inner.h>",
        "#define NAME <inner.h>\n#include NAME",
        "\ufeff#include <inner.h>",
        "/* a\n b */ #include <inner.h>",
    ],
)
def test_another_header_is_never_hidden_by_the_cache(tune, tmp_path, headers, header, outer):
    (tmp_path / "outer.h").write_text(outer + "\n", encoding="utf-8")
    tune(SOURCE, *headers).expect(0)
    before = (tmp_path / "far/inner.h").stat()
    (tmp_path / header).write_text("#define VALUE 2\n")
    os.utime(tmp_path / header, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "static assertion" in tune(SOURCE, *headers).expect(2).stderr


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
