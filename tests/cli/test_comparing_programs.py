"""launchbench-report compare on the results of advise."""

import json
import random
import shlex
import shutil

import pytest
from made_traces import Trace, launch_bound
from programs import BUILD, DATA, LAUNCHBENCH, NO_GPU

pytestmark = pytest.mark.clocked
PROGRAM = BUILD / "tests/pretend/launchbench_pretend_program"


@pytest.fixture
def compare(advise_on, report):
    """Takes two traces, or two folders. The result has its one case as JSON in `case`."""

    def run(old, new, *options):
        folders = [
            advise_on(side.json()).expect(0).folder if isinstance(side, Trace) else side
            for side in (old, new)
        ]
        done = report("compare", *folders, *options)
        done.case = json.loads(report("compare", *folders, "--format=json").stdout)["cases"][0]
        return done

    return run


def loop(more=lambda trace: None, **options):
    return Trace().loop(lambda trace: (more(trace), launch_bound(trace)), **options)


def gpu_bound(length):
    return Trace().loop(lambda trace: (trace.launch("mm", length), trace.wait()))


def test_one_trace_a_side_gets_a_verdict_and_says_what_it_allowed(compare):
    slower = loop(lambda trace: trace.pause(312, "tokenize"))
    done = compare(loop(), slower).expect(1)
    assert (done.case["verdict"], done.case["change_percent"]) == (
        "slower",
        pytest.approx(25, 0.01),
    )
    first = done.case["parts"][0]
    assert (first["kind"], first["name"], first["old_ns"]) == ("host work", "tokenize", 0)
    assert sum(each["new_ns"] - each["old_ns"] for each in done.case["parts"]) == pytest.approx(
        312_000, rel=1e-3
    )
    assert "run only once on a side, so it was allowed to move by 3.9%" in done.words
    assert "trace several runs" in done.words
    assert "--repetitions" not in done.words
    assert compare(slower, loop()).expect(0).case["verdict"] == "faster"


def test_a_traces_launches_are_said_to_hold_the_profilers_cost(compare):
    done = compare(loop(), loop(launch_bound)).expect(1)
    first = done.case["parts"][0]
    assert (first["kind"], first["name"]) == ("launches", "with the profiler's cost")


def test_only_the_hosts_share_of_a_step_gets_the_hosts_allowance(compare):
    assert compare(gpu_bound(5000), gpu_bound(5000)).expect(0).case["verdict"] == "same"
    done = compare(gpu_bound(5000), gpu_bound(5400)).expect(1)
    assert "+400 µs 100% longer kernel mm" in done.words
    assert "+400 µs longer on the GPU aten::mm" in done.words
    assert compare(loop(), loop(lambda trace: trace.pause(100))).expect(0).case["verdict"] != "same"


def test_steps_that_drift_together_are_not_taken_for_independent(compare):
    def wandering(high):
        def body(trace):
            trace.launch("mm", high if trace.steps // 80 % 2 else 1000)
            trace.wait()

        return Trace().loop(body, steps=400)

    done = compare(wandering(1000), wandering(1200)).expect(2)
    assert "its steps are too few or uneven" in done.stderr


def test_rare_slow_steps_count(compare):
    def body(trace):
        trace.launch("mm", 6000 if trace.steps % 10 == 0 else 1000)
        trace.wait()

    assert compare(gpu_bound(1000), Trace().loop(body, steps=100)).expect(1).case["new_ns"] > 1.5e6


def test_a_new_wait_is_listed_with_its_line_and_can_fail_the_check(compare):
    def reading(*places):
        def body(trace):
            for place in places:
                trace.launch("mm", 5000)
                trace.wait(place)
            if len(places) == 1:
                trace.launch("mm", 5000)

        return Trace().loop(body)

    old = reading("train.py(10): log")
    new = reading("train.py(12): log", "<b>.py(30): clip")
    done = compare(old, new).expect(0)
    assert (
        "New wait: from 1 to 2 in a step. - 1 more of cudaStreamSynchronize at clip" in done.words
    )
    assert "at log" not in done.words
    strict = compare(old, new, "--fail-on-new-stalls", "--format=markdown").expect(1)
    assert r"(\<b\>.py:30) in aten::item" in strict.stdout
    compare(new, old, "--fail-on-new-stalls").expect(0)
    compare(old, reading("train.py(12): log"), "--fail-on-new-stalls").expect(0)


def test_one_new_wait_between_marks_counts(compare):
    once = loop(lambda trace: trace.steps == 3 and trace.wait(), steps=5)
    compare(loop(steps=5), once, "--fail-on-new-stalls").expect(1)


def test_each_rank_is_set_against_itself(compare, advise_on, tmp_path):
    def job(name, logging, slowest):
        (tmp_path / name).mkdir()
        for rank in range(4):

            def body(trace, rank=rank):
                trace.launch("mm", 5050 if rank == slowest else 5000)
                if rank == logging:
                    trace.wait("train.py(10): log")
                trace.launch("ncclKernel", 200 if rank == slowest else 250)
                trace.wait("train.py(20): step")

            (tmp_path / name / f"{rank}.json").write_bytes(Trace(rank=rank).loop(body).json())
        return advise_on(name).folder

    quiet, logs, logs_and_lags = job("a", None, 2), job("b", 0, 2), job("c", 0, 0)
    assert "New wait on rank 0:" in compare(quiet, logs, "--fail-on-new-stalls").expect(1).words
    compare(logs, logs_and_lags, "--fail-on-new-stalls").expect(0)


def test_the_traces_that_one_worker_wrote_in_turn_are_one_run(compare, advise_on, tmp_path):
    (tmp_path / "logs").mkdir()
    for length in (4000, 6000):
        name = f"node_4321.162314262{length}.pt.trace.json"
        (tmp_path / "logs" / name).write_bytes(gpu_bound(length).json())
    done = advise_on("logs")
    assert [(each["rank"], each["host"]) for each in done.processes] == [(None, "node")] * 2
    assert "The 2 traces all differ" in done.text
    both = compare(gpu_bound(5000), done.folder)
    assert both.case["change_percent"] == pytest.approx(0, abs=0.01)
    assert "only once" in both.words


def test_a_wait_that_splits_the_step_in_two_is_no_speed_up(compare):
    def waiting_after(launches, steps):
        def body(trace):
            for _ in range(launches):
                trace.launch("mm", 100)
            trace.wait()

        return Trace().loop(body, steps, mark=None)

    done = compare(waiting_after(10, 30), waiting_after(5, 60), "--fail-on-new-stalls").expect(1)
    assert 0 < done.case["change_percent"] < 10
    assert "the same work in another number of steps" in done.words


def test_runs_that_were_watched_differently_are_not_compared(compare):
    with_stacks = loop(lambda trace: trace.pause(900, "a.py(1): f", "python_function"))
    assert "PyTorch's profiler with stacks now" in compare(loop(), with_stacks).expect(2).stderr


def test_the_advice_of_0_2_0_can_be_compared_but_has_no_counts(compare):
    folder = DATA / "advised/resnet18"
    assert compare(folder, folder).expect(0).case["change_percent"] == 0
    assert "stalls are counted only" in compare(folder, folder, "--fail-on-new-stalls").stderr


@pytest.mark.parametrize(("slowdown", "least", "most"), [(1, 0, 5), (1.1, 90, 100)])
def test_five_repetitions_a_side(advise_on, report, tmp_path, slowdown, least, most):
    """Each process is 2% off, at random."""
    chance = random.Random(1)
    document = advise_on(loop().json()).advice
    step = document["processes"][0]["step"]
    alarms = 0
    for _ in range(100):
        for side, factor in (("old", 1), ("new", slowdown)):
            for number in range(5):
                step["ns"] = 1e6 * factor * chance.lognormvariate(0, 0.02)
                (tmp_path / side / str(number)).mkdir(parents=True, exist_ok=True)
                (tmp_path / side / f"{number}/advice.json").write_text(json.dumps(document))
        alarms += report("compare", tmp_path / "old", tmp_path / "new").code != 0
    assert least <= alarms <= most


@pytest.mark.parametrize(("more_busy_ns", "is_slower"), [(100_000, True), (0, False)])
def test_the_gpus_times_confirm_what_a_noisy_host_blurs(
    advise_on, report, tmp_path, more_busy_ns, is_slower
):
    document = advise_on(loop().json()).advice
    step = document["processes"][0]["step"]
    for side, more_ns, busy_ns in (("old", 0, 400_000), ("new", 60_000, 400_000 + more_busy_ns)):
        for number, host_ns in enumerate((-120_000, -60_000, 0, 60_000, 120_000)):
            step.update(ns=1e6 + more_ns + host_ns, busy_ns=busy_ns + 1000 * number)
            (tmp_path / side / str(number)).mkdir(parents=True)
            (tmp_path / side / f"{number}/advice.json").write_text(json.dumps(document))
    assert (report("compare", tmp_path / "old", tmp_path / "new").code == 1) == is_slower


@pytest.fixture
def watched(launchbench):
    def run(out, *deeds, repetitions=1):
        command = ["--repetitions", repetitions, "--out", out, "--", PROGRAM, "start", *deeds]
        done = launchbench("advise", *command, env=NO_GPU)
        done.folder /= out
        return done

    return run


def test_live_repetitions_are_pooled_and_a_new_wait_has_its_line(watched, compare, advise_on):
    old = watched("old", "adjustable", "succeed", repetitions=2).expect(0)
    assert "In 2 runs, a step took" in old.stderr
    assert old.stderr.count("A step takes") == 1
    new = watched("new", "reads_back", "adjustable", "succeed", repetitions=2).expect(0)
    again = advise_on(new.folder).expect(0).folder
    shutil.rmtree(new.folder)
    done = compare(old.folder, again, "--fail-on-new-stalls").expect(1)
    assert "1 more of cuStreamSynchronize at read_back (program.cpp:" in done.words
    assert "only once" not in done.words


def test_a_program_that_fails_is_not_repeated_and_fails_the_check(watched, compare):
    old = watched("old", "adjustable", "succeed").expect(0)
    new = watched("new", "adjustable", repetitions=3).expect(5)
    assert not (new.folder / "repetition-2").exists()
    assert "the program exited with 5" in compare(old.folder, new.folder).expect(1).words


def test_programs_in_turns_are_explained(report, tmp_path, monkeypatch):
    def line(*deeds):
        return shlex.join([str(LAUNCHBENCH), "advise", "--", str(PROGRAM), "start", *deeds])

    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    old, new = line("adjustable", "succeed"), line("reads_back", "adjustable", "succeed")
    done = report("turns", old, new, "--out", tmp_path / "a", "--rounds=3", "--fail-on-new-stalls")
    assert "1 more of cuStreamSynchronize at read_back (program.cpp:" in done.expect(1).words
    assert "in 3 pairs" in done.words
    failing = report("turns", old, line("adjustable"), "--out", tmp_path / "b").expect(1)
    assert "the program exited with 5" in failing.words
    assert not (tmp_path / "b/new/002").exists()
