"""The injected library inside real processes, on a stand-in for the driver."""

import json
import os
import subprocess
import sys
import textwrap

import pytest
from programs import PRETEND, PRETEND_PROGRAM

pytestmark = pytest.mark.clocked
STEPS = 2000
STEP = {"count": 2, "note": 1}


def launches_in(process):
    return {each["name"]: pytest.approx(each["launches"], rel=0.01) for each in process["kernels"]}


@pytest.mark.parametrize(
    ("ending", "code"), [([], 5), (["_exit"], 6), (["crash"], 139), (["ctrl_c"], 130)]
)
def test_any_ending_passes_through_and_leaves_the_step(watch, ending, code):
    done, (process,) = watch("start", "loop", *ending)
    assert (done.code, launches_in(process)) == (code, STEP)
    assert ("unfinished" in process["doubt_tags"]) == bool(ending)


def test_the_whole_run_is_accounted_for(watch):
    _, (process,) = watch("start", "load", "loop")
    run = process["run"]
    assert [part["kind"] for part in run["account"] if part["is_main"]] == ["loop"]
    assert run["account"][0]["kind"] == "start_up"
    assert sum(part["ns"] for part in run["account"]) == pytest.approx(run["wall_ns"])
    assert run["steps"] == pytest.approx(STEPS, rel=0.02)


def test_a_parameter_that_changes_is_an_obstacle(watch):
    _, (process,) = watch("start", "loop")
    graph = process["advice"][0]
    assert graph["kind"] == "graph"
    assert "Argument 1 of note at take_a_step (program.cpp:" in graph["obstacles"][0]


def test_a_range_sets_the_step_and_names_the_wait_inside_it(watch):
    _, (process,) = watch("start", "loop", options=["--range", "pair"])
    assert launches_in(process) == {"count": 4, "note": 2}
    (obstacle, *_) = process["advice"][0]["obstacles"]
    assert "at take_a_step (program.cpp:" in obstacle
    assert "in the range 'pair'" in obstacle


def test_a_range_that_never_comes_is_named(watch):
    done, (process,) = watch("start", "loop", options=["--range", "Pair"])
    assert "no NVTX range named 'Pair'" in done.expect(5).stderr
    assert launches_in(process) == STEP


def test_a_second_thread_does_not_hide_the_step(watch):
    done, (process,) = watch("start", "threads")
    assert launches_in(process)["count"] == 2
    assert (done.code, process["run"]["steps"]) == (5, pytest.approx(STEPS, rel=0.05))


def test_forked_children_end_and_record_nothing(watch):
    done, (process,) = watch("start", "forks")
    assert (done.code, launches_in(process)) == (5, STEP)


def test_a_program_that_replaces_itself_has_two_timelines(watch):
    _, processes = watch("start", "loop", "again")
    assert [launches_in(each) for each in processes] == [STEP, STEP]


def test_loops_of_warming_up_do_not_hide_the_one_that_matters(watch):
    _, (process,) = watch("start", "warm_up", "a_while")
    assert launches_in(process) == STEP
    assert all(each["ns"] for each in process["kernels"])


def test_a_static_destructor_may_call_cuda_and_nvtx(watch):
    done, (process,) = watch("at_exit", "start")
    assert (done.expect(5).stdout, launches_in(process)) == ("destroyed\n", STEP)
    assert "unfinished" not in process["doubt_tags"]


def test_two_gpus_are_kept_apart(watch):
    _, (process,) = watch("start", "two_gpus")
    by_gpu = {each["gpu"]: each for each in process["kernels"]}
    assert [by_gpu[gpu]["grid"][0] for gpu in (0, 1)] == [40_000, 80_000]
    assert process["gpus"][0]["busy_ns"] < process["gpus"][1]["busy_ns"]
    assert process["step"]["busy_ns"] == process["gpus"][1]["busy_ns"]


def test_gpus_that_take_turns_gain_nothing_from_fewer_waits(watch):
    _, (process,) = watch("start", "in_turn")
    assert "other GPUs" in process["step"]["idle_ns"]
    assert all(each["run_gain"] < 1.5 for each in process["advice"])


def test_launches_that_come_back_to_back_keep_their_count_their_gpu_and_their_pauses(watch):
    _, (process,) = watch("start", "densely")
    assert process["run"]["gpu_ops"] == 40 * STEPS
    launches = [each["launches"] for each in process["kernels"] if each["name"] == "count"]
    assert launches == pytest.approx([15, 15], rel=0.01)
    launching_ns = process["totals"]["cuLaunchKernel"]["ns"]
    assert 3000 * 40 * STEPS < launching_ns < process["run"]["loop_ns"] - 5e6 * (STEPS / 50 - 1)


def test_a_thread_that_ends_loses_no_launch(watch):
    _, (process,) = watch("start", "short_lived")
    assert process["run"]["gpu_ops"] == 40_000


def test_work_between_launches_is_not_taken_for_launching(watch):
    _, (process,) = watch("start", "two_waits")
    work_ns = 3 * 4000 * STEPS
    assert process["run"]["loop_ns"] - process["totals"]["cuLaunchKernel"]["ns"] > 0.9 * work_ns


def test_work_between_polls_is_no_wait(watch):
    _, (process,) = watch("start", "works_and_polls")
    assert "cuStreamQuery" not in process["totals"]


def test_polling_is_one_wait(watch):
    _, (process,) = watch("start", "polls")
    assert STEPS / 2 < process["totals"]["cuStreamQuery"]["count"] <= STEPS


def test_a_launch_that_waits_for_the_gpu_is_let_through_and_soon_no_longer_held(watch):
    done, (process,) = watch("start", "loads")
    assert (done.code, process["run"]["gpu_ops"]) == (5, 200)
    # Each one that is held takes over a millisecond.
    assert process["totals"]["cuLaunchKernel"]["ns"] < 50e6


def test_a_call_that_no_header_has_is_seen_and_keeps_its_arguments(watch):
    done, (process,) = watch("start", "newer")
    assert done.expect(5).stdout == "0 0 719 "
    assert process["totals"]["cuLaunchOfTheFuture"]["count"] == 2


@pytest.mark.parametrize("deeds", [["profile", "start", "loop"], ["start", "profile", "loop"]])
def test_a_profiler_has_cupti_to_itself(watch, deeds):
    done, (process,) = watch(*deeds)
    assert (done.expect(5).stdout, launches_in(process)) == ("profiling\n", STEP)


def test_a_process_that_the_loader_does_not_help_with_says_so(watch):
    done, (process,) = watch("-u", "LD_AUDIT", PRETEND_PROGRAM, "start", "loop", program="env")
    assert (done.code, process["doubt_tags"]) == (5, ["observer_failed"])
    assert "LD_AUDIT did not reach this process" in done.stderr


def test_a_library_with_much_thread_local_storage_still_loads(watch, tmp_path):
    # As jemalloc and the sanitizers have.
    (tmp_path / "large.cpp").write_text(
        "thread_local char room[50000]; char* own() { return room; }"
    )
    options = ["-shared", "-fPIC", "-ftls-model=initial-exec"]
    subprocess.run(["c++", *options, "-o", "large.so", "large.cpp"], cwd=tmp_path, check=True)
    done, (process,) = watch(
        "LD_PRELOAD=./large.so", PRETEND_PROGRAM, "start", "loop", program="env"
    )
    assert (done.code, launches_in(process)) == (5, STEP)


def test_the_program_keeps_its_usual_heap(watch):
    done, _ = watch("/proc/self/maps", program="cat")
    assert "[heap]" in done.stdout


def test_a_window_is_advised_while_the_program_runs_on(watch):
    options = ["--delay", 0.1, "--duration", 1]
    done, (process,) = watch("start", "a_while", "linger", options=options)
    assert (done.code, launches_in(process)) == (5, STEP)
    account = process["run"]["account"]
    assert (account[0]["kind"], "unfinished" in process["doubt_tags"]) == ("not_watched", False)


def test_a_program_that_ends_within_the_delay_says_so(watch):
    done, (process,) = watch("start", "loop", options=["--delay", 60])
    assert (done.code, process["step"], process["totals"]) == (5, None, {})
    assert "ended before --delay had passed" in done.stderr


def test_files_that_cannot_be_written_do_not_reach_the_program(watch):
    done, processes = watch("no_files", "start", "loop")
    assert (done.code, processes) == (5, [])
    assert "could not be written" in done.stderr


@pytest.mark.parametrize("deed", ["launches", "jumble"])
def test_millions_of_launches_are_counted_in_bounded_memory_and_disk(watch, tmp_path, deed):
    done, (process,) = watch("start", f"{deed}=4000000")
    assert int(done.expect(5).stdout.split()[0]) < 100 * 1024
    # Logging them all would take over 100 MB.
    assert sum(path.stat().st_size for path in (tmp_path / "out").iterdir()) < 40e6
    # A busy machine can keep the writing thread from running.
    if "lost_calls" not in process["doubt_tags"]:
        assert process["run"]["gpu_ops"] == 4_000_000
        assert deed == "jumble" or process["run"]["steps"] == pytest.approx(500_000, rel=0.01)
    assert len({each["name"] for each in process["kernels"]}) == 8


def test_the_wait_modes_take_turns(watch, tmp_path):
    watch("start", "a_while", "succeed", options=["--try-waits"])
    spin, yields, block = json.loads((tmp_path / "out/waits.json").read_text())
    assert [row["mode"] for row in (spin, yields, block)] == ["spin", "yield", "block"]
    # The stand-in takes 100 µs to wake.
    assert (block["verdict"], block["step_ns"] > spin["step_ns"] + 50_000) == ("slower", True)


def test_the_wait_modes_are_tried_on_the_loop_and_not_on_the_start(watch, tmp_path):
    _, (process,) = watch("start", "load", "in_turn", "in_turn", "succeed", options=["--try-waits"])
    spin, _, _ = json.loads((tmp_path / "out/waits.json").read_text())
    assert spin["step_ns"] == pytest.approx(process["run"]["mean_step_ns"], rel=0.4)


def test_a_program_that_only_polls_gets_no_table_of_wait_modes(watch, tmp_path):
    done, _ = watch("start", "polls", "succeed", options=["--try-waits"])
    assert "too seldom" in " ".join(done.expect(0).stderr.split())
    assert not (tmp_path / "out/waits.json").exists()


def test_a_process_has_its_rank(watch):
    done, (process,) = watch("start", "loop", env={"SLURM_PROCID": "0", "RANK": "3"})
    assert (process["rank"], process["host"]) == (3, os.uname().nodename)
    assert "rank 3" in done.stderr


def test_ranks_get_one_summary_and_their_own_files(watch, tmp_path):
    script = 'for RANK in 0 1 2; do RANK=$RANK "$0" start communicates=$((RANK == 1 ? 9000 : 3000))'
    done, processes = watch("-c", script + "; done", PRETEND_PROGRAM, program="sh")
    assert [each["rank"] for each in processes] == [0, 1, 2]
    assert "2 behave alike. On rank 1 of" in done.stderr
    assert "The others probably wait for it" in done.stderr
    assert processes[0]["step"]["bound"] == "bound by communication"
    assert len([*tmp_path.glob("out/timeline-rank1-*-*.jsonl")]) == 1


def test_the_command_to_capture_survives_a_shell(watch):
    done, _ = watch("-c", 'exec "$0" start \\\n\tloop', PRETEND_PROGRAM, program="sh")
    typed = done.stderr.partition("capture1 -- ")[2].partition(" launchbench capture")[0]
    typed = typed.partition(" Results are in")[0]
    words = subprocess.check_output(["bash", "-c", f"printf '%s\\0' {typed}"], text=True)
    assert words.split("\0")[2] == 'exec "$0" start \\\n\tloop'


def test_no_launch_is_named_for_capture_if_earlier_ones_were_not_counted(watch):
    done, (process,) = watch("start", "a_while", options=["--delay", "0.2"])
    assert process["kernels"]
    assert "--skip" not in done.stderr


def python_program(folder, text):
    """Writes "my app.py" around a framework whose launches take 200 µs of Python each."""
    (folder / "site-packages/framework").mkdir(parents=True)
    (folder / "site-packages/framework/__init__.py").write_text(
        textwrap.dedent(f"""\
            import ctypes, time
            cuda = ctypes.CDLL("{PRETEND}/libcuda.so.1")
            cuda.cuInit(0)
            def launch():
                end = time.perf_counter() + 200e-6
                while time.perf_counter() < end:
                    pass
                cuda.cuLaunchKernel(b"sum", 20000, 1, 1, 1, 1, 1, 0, None, None, None)
            def item():
                cuda.cuStreamSynchronize(None)
            """)
    )
    opening = 'import sys, time; sys.path.append("./site-packages"); import framework\n'
    (folder / "my app.py").write_text(opening + textwrap.dedent(text))
    return "my app.py"


def test_a_launch_in_a_package_names_the_users_line_of_python(watch, tmp_path):
    script = python_program(
        tmp_path,
        """\
        def train():
            framework.launch()
            framework.item()
            framework.launch()
            framework.launch()
        for _ in range(500):
            train()
        """,
    )
    _, (process,) = watch(script, program=sys.executable)
    (graph,) = [each for each in process["advice"] if each["kind"] == "graph"]
    lines = sorted((each["function"], each["line"]) for each in graph["sites"])
    assert lines == [("train", 3), ("train", 5), ("train", 6)]


@pytest.mark.parametrize(
    ("between", "bound", "least", "most"),
    [("pass", "launch-bound", 3, 20), ("prepare()", "host-bound", 1.1, 1.6)],
)
def test_a_graph_removes_dispatch_and_not_the_programs_own_work(
    watch, tmp_path, between, bound, least, most
):
    script = python_program(
        tmp_path,
        f"""\
        def prepare():
            end = time.perf_counter() + 600e-6
            while time.perf_counter() < end:
                pass
        for _ in range(300):
            for _ in range(5):
                {between}
                framework.launch()
            framework.item()
        """,
    )
    _, (process,) = watch(script, program=sys.executable)
    (graph,) = [each for each in process["advice"] if each["kind"] == "graph"]
    assert process["step"]["bound"] == bound
    assert least < graph["run_gain"] < most


@pytest.mark.parametrize(
    ("body", "least", "most"),
    [("train(0)", 7, 60), ("train(sum(range(COUNT)))", 1.5, 6)],
    ids=["freeing", "making the argument"],
)
def test_what_a_step_frees_as_it_returns_goes_with_it(watch, tmp_path, body, least, most):
    """Python counts both as the line that calls the step."""
    script = python_program(
        tmp_path,
        f"""\
        import functools
        COUNT = 50_000
        class Tensor:
            __del__ = staticmethod(functools.partial(sum, range(COUNT)))
        def train(_):
            tensor = Tensor()
            for _ in range(5):
                framework.launch()
        for _ in range(300):
            {body}
            framework.item()
        """,
    )
    _, (process,) = watch(script, program=sys.executable)
    (graph,) = [each for each in process["advice"] if each["kind"] == "graph"]
    assert least < graph["run_gain"] < most


def test_a_threads_calls_are_logged_in_their_order(watch, tmp_path):
    """Most get their times from the processor's counter, but a wait from the clock."""
    watch("start", "a_while")
    (timeline,) = tmp_path.glob("out/timeline-*")
    gaps_ns = []
    for line in timeline.read_text().splitlines():
        # Of each call's seven numbers, the first is the time since the one before began.
        numbers = json.loads(line).get("calls", [])
        gaps_ns += [later - took for took, later in zip(numbers[1::7], numbers[7::7], strict=False)]
    assert len(gaps_ns) > 100
    # The system may adjust its clock's rate meanwhile.
    assert min(gaps_ns) > -500
