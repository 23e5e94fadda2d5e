"""A folder includes only those before it, and some include nothing of CUDA or Google Benchmark."""

import re

import pytest
from programs import ROOT

ORDER = [
    *("base", "os", "core", "cuda", "cupti", "timing", "google", "run", "worker", "output"),
    *("trace", "suites", "timeline", "timeline/traces"),
    *("inject", "inject/loader", "inject/log", "inject/capture", "inject/swap", "inject/start"),
    *("program", "steps", "advise", "swapping"),
    *("tune/job", "tune/compile", "tune/candidates", "tune/device", "tune/search", "tune/verdict"),
    *("tune", "cli"),
]
WITHOUT_CUDA = {"base", "os", "core", "run", "output", "trace", "tune/search", "tune/verdict"}
WITHOUT_CUDA |= {"timeline", "timeline/traces", "inject/loader", "program", "steps", "advise"}
# All that the code outside a user's program knows of the code inside it.
SHARED_BY_INJECT = {"inject/entry_points.hpp", "inject/log/orders.hpp", "inject/capture/format.hpp"}
SHARED_BY_INJECT |= {"inject/swap/format.hpp"}
WITHOUT_CUDA |= {"swapping"}
CUDA = re.compile(
    r"(cuda|cupti|nvrtc|nvtx|timing/|worker/|kernels/(?!scalar|allowance)|tune/device/"
    r"|launchbench/(?!benchmark|measurement|random))"
)


def faults_in(folder, text):
    for header in re.findall(r'^\s*#\s*include\s*["<](.+)[">]', text, re.MULTILINE):
        theirs = header.rpartition("/")[0]
        backwards = theirs in ORDER and ORDER.index(theirs) > ORDER.index(folder)
        google = header.startswith(("benchmark/", "launchbench/google")) and folder != "google"
        cuda = folder in WITHOUT_CUDA and CUDA.match(header)
        inside = header.startswith("inject/") and header not in SHARED_BY_INJECT
        if backwards or google or cuda or ".." in header or (inside and "inject" not in folder):
            yield header


def test_includes_point_one_way():
    bench = ROOT / "bench"
    faults = {
        str(path.relative_to(bench)): found
        for path in bench.rglob("*.[ch]pp")
        if (found := list(faults_in(str(path.parent.relative_to(bench)), path.read_text())))
    }
    assert faults == {}


def test_public_headers_and_kernels_include_nothing_of_bench():
    for path in [*ROOT.glob("include/launchbench/*"), *ROOT.glob("kernels/*")]:
        for header in re.findall(r'#include "(.+)"', path.read_text()):
            assert header.startswith(("launchbench/", "kernels/")), path


@pytest.mark.parametrize(
    ("folder", "header"),
    [
        ("core", "run/executor.hpp"),
        ("tune/job", "tune/compile/cubin.hpp"),
        ("run", "timing/gate.hpp"),
        ("steps", "advise/graph.hpp"),
        ("advise", "inject/log/event_log.hpp"),
        ("output", "benchmark/benchmark.h"),
        ("os", "../cli/options.hpp"),
    ],
)
def test_a_planted_include_is_found(folder, header):
    assert list(faults_in(folder, f'#include "{header}"')) == [header]
