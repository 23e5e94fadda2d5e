"""`advise` on real programs. The programs' own results must not change, whatever they do."""

import importlib.util
import json
import shutil
import subprocess
import sys

import pytest
from programs import ROOT

pytestmark = [pytest.mark.gpu, pytest.mark.unsanitized("the sanitizer is injected in the same way")]
FRAMEWORKS = ROOT / "tests/fixtures/frameworks.py"
PACKAGE_OF = {name: name for name in ("torch", "triton", "cupy", "jax")}
PACKAGE_OF |= {"training": "torch", "profiler": "torch", "proton": "triton"}


@pytest.fixture(scope="module")
def printed_alone(gpu_problem):
    """What each framework's loop prints. No time is read, so they share the GPU."""
    runs = {
        loop: subprocess.Popen(
            [sys.executable, FRAMEWORKS, loop], stdout=subprocess.PIPE, text=True
        )
        for loop, package in PACKAGE_OF.items()
        if importlib.util.find_spec(package) and not gpu_problem
    }
    printed = {loop: run.communicate()[0] for loop, run in runs.items()}
    assert [loop for loop, run in runs.items() if run.returncode != 0] == []
    return printed


@pytest.fixture
def advise(launchbench, built, tmp_path):
    def run(program, *arguments, options=(), **more):
        # One cache for all, so that the costs are measured once.
        env = {"LAUNCHBENCH_CACHE": str(built / "cache")}
        command = ["--out", "out", *options, "--", built / program, *arguments]
        done = launchbench("advise", *command, env=env, **more)
        path = tmp_path / "out/advice.json"
        return done, json.loads(path.read_text())["processes"] if path.exists() else []

    return run


def launches_in(process):
    return sum(kernel["launches"] for kernel in process["kernels"])


def test_the_clock_of_the_programs_gpu_is_read(advise, tmp_path):
    advise("loops", "gpu_bound")[0].expect(0)
    (readings,) = json.loads((tmp_path / "out/run.json").read_text())["clocks"].values()
    assert 500 < max(each["mhz"] for each in readings) < 5000


def test_an_allocation_is_named_with_its_line(advise):
    done, (process,) = advise("loops", "allocations")
    assert done.expect(0).stdout.strip().isdecimal()
    (advice,) = [each for each in process["advice"] if each["kind"] == "allocations"]
    assert advice["evidence"][0].count("at a lambda (loops.cu:") == 2


def test_a_static_kernel_has_the_line_of_its_launch(advise, tmp_path):
    (tmp_path / "own.cu").write_text(
        "static __global__ void count(int* n) { ++*n; }\n"
        "void step(int* n) {\n"
        "  cudaMemsetAsync(n, 0, 4);\n"
        "  count<<<1, 1>>>(n);\n"
        "  cudaDeviceSynchronize();\n"
        "}\n"
        "int main() { int* n; cudaMalloc(&n, 4); for (int i = 0; i < 999; ++i) step(n); }\n"
    )
    subprocess.run(["nvcc", "-O2", "-g", "-arch=native", "own.cu"], cwd=tmp_path, check=True)
    _, (process,) = advise(tmp_path / "a.out")
    assert {each["line"] for each in process["lines"] if each["gpu_ns"] > 0} == {3, 4}


def test_the_cache_that_advise_makes_is_private(advise, built):
    advise("loops", "gpu_bound")
    assert (built / "cache").stat().st_mode & 0o777 == 0o700


def test_a_step_that_goes_round_with_other_grids_is_found_whole(advise):
    _, (process,) = advise("loops", "waits")
    assert launches_in(process) == pytest.approx(9, rel=0.01)


def test_a_busy_gpu_has_nothing_to_gain(advise):
    done, (process,) = advise("loops", "gpu_bound")
    assert (process["step"]["bound"], process["advice"]) == ("GPU-bound", [])
    assert "Only faster kernels will help" in " ".join(done.stderr.split())


@pytest.mark.parametrize(
    ("ending", "code"), [("return", 5), ("_exit", 6), ("crash", 139), ("fork", 5)]
)
def test_any_ending_passes_through_and_leaves_advice(advise, ending, code):
    done, (process,) = advise("endings", ending)
    assert done.expect(code).stdout == "right\n"
    assert process["step"]["calls"] == 4
    assert process["advice"][0]["kind"] == "graph"
    assert ("unfinished" in process["doubt_tags"]) == (ending in ("_exit", "crash"))
    flags = {kernel["name"].split("(")[0]: kernel["flag"] for kernel in process["kernels"]}
    assert flags["count"] == "its blocks fill 1 of a warp's 32 lanes"


def test_a_static_destructor_may_call_cuda_and_nvtx(advise):
    done, (process,) = advise("endings", "destructor")
    assert done.expect(5).stdout == "right\nright at exit\n"
    assert "unfinished" not in process["doubt_tags"]


@pytest.mark.parametrize(("run", "overlaps"), [("side_by_side", True), ("in_turn", False)])
def test_addresses_decide_whether_kernels_can_overlap(advise, run, overlaps):
    _, (process,) = advise("runs", run)
    assert [each["kind"] for each in process["advice"]] == (["overlap"] if overlaps else [])


def test_a_graphs_kernels_are_timed_one_by_one(advise):
    done, (process,) = advise("graphs", "replayed")
    assert done.expect(0).stdout == "right\n"
    times = {kernel["name"].split("(")[0]: kernel["ns"] for kernel in process["kernels"]}
    assert times == pytest.approx({"first": 100e3, "second": 300e3}, rel=0.1)


def test_a_graph_that_is_captured_again_is_counted(advise):
    done, (process,) = advise("graphs", "recaptured")
    assert done.expect(0).stdout == "right\n"
    assert (process["run"]["graphs_built"], process["run"]["gpu_ops"]) == (20, 2000)
    assert launches_in(process) == pytest.approx(2, rel=0.05)


def test_work_in_a_conditional_node_is_counted(advise):
    done, (process,) = advise("graphs", "conditional")
    assert done.expect(0).stdout == "right\n"
    assert process["step"]["busy_ns"] > 5 * 100e3
    assert [each["name"] for each in process["kernels"] if "conditional" in each["flag"]]


def test_a_parameter_that_changes_is_an_obstacle(advise):
    _, (process,) = advise("endings", "return")
    assert "Argument 2 of note" in str(process["advice"][0]["obstacles"])


def test_a_range_sets_the_step(advise):
    _, (process,) = advise("endings", "return", options=["--range", "pair"])
    assert launches_in(process) == pytest.approx(6, rel=0.01)
    (waits,) = [each for each in process["advice"] if each["kind"] == "waits"]
    assert "in the range 'pair'" in waits["evidence"][0]


def test_each_child_has_a_timeline(advise, built):
    _, processes = advise("/bin/sh", "-c", '"$0" return; "$0" return', built / "endings")
    assert [process["step"]["calls"] for process in processes] == [4, 4]


def test_a_window_is_advised_while_the_program_runs_on(advise):
    done, (process,) = advise("endings", "linger", options=["--delay", 0.1, "--duration", 1])
    assert done.expect(5).stderr.index("A step takes") < done.stderr.index("leaving")
    assert process["advice"][0]["kind"] == "graph"


@pytest.mark.parametrize("option", ["--delay", "--duration"])
def test_a_window_may_open_or_close_while_the_context_is_being_made(advise, tmp_path, option):
    for milliseconds in range(80, 400, 40):
        done, _ = advise("endings", "brief", options=[option, milliseconds / 1000])
        assert done.expect(5).stdout == "right\n"
        shutil.rmtree(tmp_path / "out")


def test_threads_that_launch_at_once_get_one_threads_step(advise):
    done, (process,) = advise("endings", "threads")
    assert done.expect(5).stdout == "right\n"
    assert process["step"]["calls"] == 4
    assert "other_threads" in process["doubt_tags"]


def test_the_shared_runtime(advise):
    _, (process,) = advise("shared", "return")
    assert process["advice"][0]["kind"] == "graph"


@pytest.mark.parametrize("loop", PACKAGE_OF)
def test_a_framework_is_advised_and_keeps_its_result(advise, printed_alone, loop):
    if loop not in printed_alone:
        pytest.skip(f"needs {PACKAGE_OF[loop]}")
    done, (process,) = advise(sys.executable, FRAMEWORKS, loop)
    assert done.expect(0).stdout == printed_alone[loop] != ""
    assert process["step"]["busy_ns"] > 0, done.stderr
    assert "graph" in [each["kind"] for each in process["advice"]], done.stderr


def test_wait_modes_are_tried_on_the_program(advise, tmp_path):
    advise("loops", "gpu_bound", options=["--try-waits"])
    rows = {row["mode"]: row for row in json.loads((tmp_path / "out/waits.json").read_text())}
    assert rows["block"]["cpu_percent"] < 0.7 * rows["spin"]["cpu_percent"]
    assert rows["spin"]["gain"] == pytest.approx(1, abs=0.02)
    assert "yield" in rows


def test_a_file_size_limit_does_not_reach_the_program(advise, built):
    script = "import os, resource, sys; resource.setrlimit(resource.RLIMIT_FSIZE, (9, 9));"
    script += "import signal; signal.signal(signal.SIGXFSZ, signal.SIG_DFL);"
    script += "os.execv(sys.argv[1], sys.argv[1:])"
    done, processes = advise(sys.executable, "-c", script, built / "endings", "return")
    assert (done.expect(5).stdout, processes) == ("right\n", [])
