"""What advise makes of traces whose true answers are known."""

import pytest
from made_traces import Trace, launch_bound

SINGLE_LOADER = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"
WORKERS_LOADER = "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"


def gains(process):
    return {each["kind"]: each["run_gain"] for each in process["advice"]}


def test_the_profilers_cost_is_said_and_is_no_gain(advise_on):
    done = advise_on(Trace().loop(launch_bound).json()).expect(0)
    run, step, (graph,) = (done.process[name] for name in ("run", "step", "advice"))
    assert (run["steps"], run["mean_step_ns"]) == (20, pytest.approx(1_249_000, rel=1e-4))
    assert (step["bound"], step["busy_ns"]) == ("launch-bound", pytest.approx(130_000))
    graphed_ns = graph["predictions"][0]["step_ns"]
    assert 130_000 < graphed_ns < 150_000
    assert 1_249_000 / 2.8 < graph["run_gain"] * graphed_ns < 1_249_000 / 1.4
    assert graph["run_gain_low"] < graph["run_gain"] < graph["run_gain_high"]
    assert {"profiler_cost", "published_costs"} <= {*done.process["doubt_tags"]}
    assert "launchbench capture" not in done.text


def test_a_loop_that_only_the_profiler_made_launch_bound_gains_nothing(advise_on):
    def body(trace):
        for _ in range(40):
            trace.launch(length=22)
        trace.wait()

    process = advise_on(Trace().loop(body).json()).process
    assert process["step"]["bound"] == "GPU-bound"
    assert process["headline"].endswith("GPU-bound without the profiler.")
    assert gains(process).get("graph", 1) < 1.1


def test_the_hosts_own_work_stays_and_is_named(advise_on):
    def body(trace):
        trace.pause(5000, "prepare.py(3): tokenize", "python_function")
        launch_bound(trace)

    done = advise_on(Trace().loop(body).json())
    (graph,) = (each for each in done.process["advice"] if each["kind"] == "graph")
    assert graph["predictions"][0]["step_ns"] == pytest.approx(5_140_000, rel=0.02)
    assert done.process["step"]["bound"] == "host-bound"
    assert "in tokenize (prepare.py:3)" in done.text


def test_a_loader_in_the_loops_thread_is_told_to_get_workers(advise_on):
    def body(trace):
        trace.pause(30_000, SINGLE_LOADER)
        trace.launch(length=20_000)
        trace.wait()

    done = advise_on(Trace().loop(body).json())
    assert gains(done.process)["loader"] == pytest.approx(50 / 21, rel=0.02)
    assert done.process["step"]["bound"] == "input-bound"
    assert "30.00 ms in the data loader" in done.text


def test_a_loop_that_waits_for_its_workers_is_promised_nothing(advise_on):
    def body(trace):
        trace.pause(3000, WORKERS_LOADER)
        launch_bound(trace)

    process = advise_on(Trace().loop(body).json()).process
    assert (process["step"]["bound"], gains(process)) == ("input-bound", {})


@pytest.mark.parametrize("mark", ["ProfilerStep#{}", None])
def test_a_host_that_runs_ahead_has_the_gpus_pace(advise_on, mark):
    def body(trace):
        trace.launch("mm", 4000)
        trace.launch("add", 1000)

    process = advise_on(Trace().loop(body, steps=40, mark=mark).json()).process
    assert process["run"]["mean_step_ns"] == pytest.approx(5_002_000, rel=1e-3)
    assert (process["step"]["bound"], gains(process)) == ("GPU-bound", {})


def test_a_gpu_that_lags_is_not_promised_less_than_its_work(advise_on):
    def body(trace):
        trace.pause(2000, "other work")
        for _ in range(60):
            trace.launch(length=60)

    process = advise_on(Trace().loop(body, steps=1).json()).process
    for advice in process["advice"]:
        assert advice["predictions"][0]["step_ns"] >= 3_550_000
    assert process["step"]["busy_ns"] == pytest.approx(3_600_000)


def test_work_from_before_the_trace_keeps_the_gpu_busy(advise_on):
    def body(trace):
        trace.wait()
        trace.launch(length=1000)
        trace.wait()

    trace = Trace()
    for _ in range(10):
        trace.kernel("earlier", 500, correlation=10**6)
    process = advise_on(trace.loop(body, steps=1).json()).process
    assert (process["run"]["gpu_ops"], process["step"]["bound"]) == (11, "GPU-bound")
    assert gains(process) == {}


def test_a_graphs_kernels_have_their_own_times(advise_on):
    def body(trace):
        trace.graph([100, 300])
        trace.wait()

    process = advise_on(Trace().loop(body).json()).process
    times = {each["name"]: each["ns"] for each in process["kernels"]}
    assert times == pytest.approx({"node1": 300_000, "node0": 100_000})
    assert (process["run"]["gpu_ops"], process["step"]["busy_ns"]) == (40, pytest.approx(400_000))


@pytest.mark.parametrize(
    ("steps", "mark", "options", "doubt"),
    [
        (20, None, [], None),
        (2, "iteration {}", ["--range", "iteration"], None),
        (20, "iteration {}", ["--range", "iter"], "range_not_seen"),
    ],
)
def test_steps_are_found_without_the_profilers_marks(advise_on, steps, mark, options, doubt):
    trace = Trace().loop(launch_bound, steps, mark=mark)
    process = advise_on(trace.json(), options=options).process
    assert process["run"]["steps"] == steps
    assert process["run"]["mean_step_ns"] == pytest.approx(1_249_000, rel=0.01)
    assert {*process["doubt_tags"]} & {"range_not_seen", "one_step"} == {doubt} - {None}


def test_a_trace_with_no_loop_is_one_step(advise_on):
    trace = Trace()
    for number in range(30):
        trace.launch(f"layer{number}")
    trace.wait()
    process = advise_on(trace.json()).process
    assert (process["run"]["steps"], [*gains(process)]) == (1, ["graph"])
    assert "one_step" in process["doubt_tags"]


def test_the_layers_of_one_pass_are_not_its_steps(advise_on):
    trace = Trace()
    trace.launch("embedding", 100)
    for _ in range(24):
        for name in ("mm", "add", "norm"):
            trace.launch(name, 100)
    trace.launch("head", 5000)
    trace.wait()
    run = advise_on(trace.json()).process["run"]
    assert (run["steps"], run["mean_step_ns"]) == (1, pytest.approx(12_400_000, rel=0.01))


def test_an_empty_last_mark_is_no_step(advise_on):
    trace = Trace().loop(launch_bound, steps=4)
    trace.step(lambda own: own.pause(40))
    run = advise_on(trace.json()).process["run"]
    assert (run["steps"], run["mean_step_ns"]) == (4, pytest.approx(1_249_000, rel=1e-4))


def test_work_that_was_queued_before_the_trace_makes_no_steps(advise_on, tmp_path):
    def body(trace):
        for name in ("mm", "add", "norm"):
            trace.launch(name, 1000)

    trace = Trace()
    for name in ("mm", "add", "norm") * 30:
        trace.kernel(name, 1000, correlation=10**6)
    path = trace.loop(body, steps=30, mark=None).export(tmp_path / "a.sqlite")
    assert advise_on(path).process["run"]["mean_step_ns"] == pytest.approx(3_003_000, rel=0.05)


def test_waiting_for_work_that_the_trace_lacks_is_not_blamed_on_the_wait(advise_on):
    def body(trace):
        trace.free[7] = trace.now + 9000
        trace.launch()
        trace.wait()

    process = advise_on(Trace().loop(body).json()).process
    assert (process["step"]["bound"], gains(process)) == (
        "held up by work that the trace lacks",
        {},
    )
    assert "unexplained_waits" in process["doubt_tags"]


def test_a_compiled_models_bookkeeping_is_dispatch(advise_on):
    def body(trace):
        for _ in range(10):
            for _ in range(6):
                trace.pause(50, "<built-in function _empty_strided_cuda>", "python_function")
            trace.launch()
        trace.wait()

    process = advise_on(Trace().loop(body).json()).process
    assert process["advice"][0]["predictions"][0]["step_ns"] < 100_000


def test_a_launch_that_loads_code_is_not_the_profilers_cost(advise_on):
    def body(trace):
        trace.kernel("mm", 5, trace.call("cudaLaunchKernel", trace.now + 100_000))
        trace.wait()

    assert advise_on(Trace().loop(body, steps=1).json()).process["run"]["profiler_share"] < 0.01


@pytest.mark.parametrize(
    ("given", "steps"), [("layer1", 5), ("layer", 15), ("step", 5), ("ste", None)]
)
def test_a_range_is_found_by_the_start_of_its_name(advise_on, given, steps):
    def body(trace):
        for name in ("layer1", "layer10", "layer11"):
            trace.step(launch_bound, mark=name)

    trace = Trace().loop(body, steps=5, mark="step[DECODE {}]")
    done = advise_on(trace.json(), options=["--range", given])
    assert done.process["run"]["steps"] == (steps or 15)
    assert ("Its longest ranges are 'layer1'" in done.text) == (steps is None)


def test_the_parts_add_up_to_the_step_and_the_account_to_the_trace(advise_on):
    def body(trace):
        trace.pause(700, "load")
        trace.upload(400)
        trace.launch("ncclKernel_AllReduce", 900, stream=9)
        launch_bound(trace)

    process = advise_on(Trace().loop(body).json()).process
    run = process["run"]
    assert sum(each["ns"] for each in process["breakdown"]) == pytest.approx(run["mean_step_ns"])
    assert sum(each["ns"] for each in run["account"]) == pytest.approx(run["wall_ns"])
    assert {each["kind"]: each["count"] for each in process["stalls"]} == {
        "wait": 1,
        "pageable copy": 1,
    }


def rank_of(number, work=4000):
    """All ranks leave the collective together, 10 ms into the step."""

    def body(trace):
        trace.launch("mm", work)
        trace.launch("ncclDevKernel_AllReduce", 10_000 - work)
        trace.wait()

    return Trace(rank=number, host=f"node{number // 8}").loop(body, steps=4)


def test_communication_is_no_work_and_only_kernels_hide_it(advise_on):
    def body(trace):
        trace.launch("ncclDevKernel_AllReduce", 5031, stream=9)
        trace.launch("mm", 2000)
        trace.upload(1000)
        trace.wait()

    done = advise_on(Trace().loop(body, steps=2).json())
    assert done.process["run"]["exposed_communication_ns"] == 2 * 3_031_000
    assert done.process["step"]["busy_ns"] == pytest.approx(2_000_000)
    assert done.process["step"]["bound"] == "bound by communication"
    assert "No other kernel overlaps 3.03 ms of that, which is 60% of the step" in done.text


def test_many_ranks_get_one_summary_that_names_the_odd_one(advise_on, report, tmp_path):
    (tmp_path / "job").mkdir()
    (tmp_path / "job/config.json").write_text("{}")
    for number in range(80):
        trace = rank_of(number, 9000 if number == 37 else 4000 + number)
        (tmp_path / f"job/{79 - number}.json").write_bytes(trace.json())
    done = advise_on("job").expect(0)
    assert sorted(each["rank"] for each in done.processes) == [*range(80)]
    assert "Of 80 processes, 79 behave alike. On rank 37 of node4, the GPU works for 9" in done.text
    assert "The others probably wait for it." in done.text
    assert "ranks 0-36, 38-79 10 hosts" in done.text
    assert "Left out: job/config.json" in done.text
    assert done.stderr.count("\n") < 90

    report("plot", done.folder, "--out", tmp_path / "page").expect(0)
    page = (tmp_path / "page/advise.html").read_text(encoding="utf-8")
    assert (page.count("<section>"), "rank 37 of node4" in page) == (3, True)


def test_a_doubt_of_a_rank_that_is_not_shown_is_said(advise_on, tmp_path):
    for number in range(3):
        text = rank_of(number).json()
        (tmp_path / f"rank{number}.json").write_bytes(text[:-9] if number == 2 else text)
    done = advise_on("rank0.json", "rank1.json", "rank2.json").expect(0)
    assert "All 3 processes behave alike. [cut_off] On rank 2:" in done.text


def test_traces_that_name_no_rank_are_numbered_and_read_once(advise_on, tmp_path):
    (tmp_path / "job").mkdir()
    for name, steps in (("report9", 3), ("report10", 4)):
        Trace().loop(launch_bound, steps).export(tmp_path / f"job/{name}.sqlite")
        (tmp_path / f"job/{name}.nsys-rep").touch()
    done = advise_on("job").expect(0)
    assert [(each["rank"], each["run"]["steps"]) for each in done.processes] == [(0, 3), (1, 4)]
    assert "rank_by_order" in done.process["doubt_tags"]
