"""The Python module on real frameworks. Its timers are checked in test_session.py."""

import itertools
import runpy
import signal
import subprocess
import sys

import numpy as np
import pytest
from programs import ROOT, WITH_THE_MODULE

pytestmark = [pytest.mark.gpu, pytest.mark.unsanitized("it measures in pytest's own process")]
N = 1 << 20


def test_each_kernel_is_named(lb, x):
    m = lb.measure(lambda: x.sin().sin().cos())
    launches = {
        name: sum(k.launches for k in m.kernels if f"{name}_kernel" in k.name)
        for name in ("sin", "cos")
    }
    assert launches == {"sin": 2, "cos": 1}
    assert sum(each.median_ns for each in m.kernels) == pytest.approx(m.median_ns, rel=0.1)


def test_launch_bound_or_not(lb, torch, x):
    small = x[:32]
    assert lb.measure(lambda: small + 1).launch_bound is True
    assert lb.measure(lambda: torch.cuda._sleep(1_000_000)).launch_bound is False


def test_a_side_stream_is_counted_or_refused(lb, torch):
    side = torch.cuda.Stream()

    def aside():
        with torch.cuda.stream(side):
            torch.cuda._sleep(200_000)

    assert lb.measure(aside).median_ns > 50_000
    assert lb.measure(aside, timer="event", stream=side).median_ns > 50_000
    with pytest.raises(RuntimeError, match="give it as stream="):
        lb.measure(aside, timer="event")


def test_events_time_a_side_stream_only_if_it_is_forked_and_joined(lb, torch):
    side = torch.cuda.Stream()

    def branches(forks=True, joins=True):
        main = torch.cuda.current_stream()
        if forks:
            side.wait_stream(main)
        with torch.cuda.stream(side):
            torch.cuda._sleep(400_000)
        torch.cuda._sleep(100_000)
        if joins:
            main.wait_stream(side)

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        branches()
    longer_ns = lb.measure(lambda: torch.cuda._sleep(400_000)).median_ns
    for call in (branches, graph.replay):
        assert lb.measure(call, timer="event").median_ns == pytest.approx(longer_ns, rel=0.1)

    def replay_aside():
        with torch.cuda.stream(side):
            graph.replay()

    for call in (lambda: branches(forks=False), lambda: branches(joins=False), replay_aside):
        with pytest.raises(RuntimeError, match="give it as stream="):
            lb.measure(call, timer="event")


@pytest.mark.parametrize("timer", ["kernel", "event"])
def test_a_call_that_launches_nothing_is_an_error(lb, x, timer):
    with pytest.raises(RuntimeError, match="ran nothing on the GPU"):
        lb.measure(lambda: x.view(-1), timer=timer)


def test_work_that_differs_is_flagged_and_preparation_is_not_counted(lb, x):
    sizes = itertools.cycle([N, N, 32])
    assert "work_varies" in lb.measure(lambda: x[: next(sizes)] + 1).warnings
    m = lb.measure(lambda: x + 1, prepare=x.sin, cold=True)
    assert ([each.launches for each in m.kernels], "work_varies" in m.warnings) == ([1], False)


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        (lambda: 1 / 0, ZeroDivisionError),
        (lambda: signal.raise_signal(signal.SIGINT), KeyboardInterrupt),
    ],
)
def test_it_measures_again_after_an_exception(lb, x, fault, error):
    calls = itertools.count()
    with pytest.raises(error):
        lb.measure(lambda: fault() if next(calls) == 25 else x + 1)
    assert len(lb.measure(lambda: x + 1).kernels) == 1


def test_it_lives_beside_the_profiler(torch):
    # The profiler never gives CUPTI back, so it gets a process of its own.
    script = ROOT / "tests/fixtures/beside_the_profiler.py"
    subprocess.run([sys.executable, script], env=WITH_THE_MODULE, check=True)


def test_numba(lb, monkeypatch):
    # numba-cuda 0.30 refers to this, which NumPy 2.5 has dropped.
    monkeypatch.setattr(np, "row_stack", np.vstack, raising=False)
    cuda = pytest.importorskip("numba.cuda")

    @cuda.jit
    def clear(y):
        y[cuda.grid(1)] = 0

    y = cuda.device_array(N)
    (kernel,) = lb.measure(lambda: clear[N // 256, 256](y)).kernels
    assert "clear" in kernel.name


def test_interleaved_bench_tells_a_long_kernel_from_a_short_one(lb, torch):
    calls = [lambda: torch.cuda._sleep(400_000), lambda: torch.cuda._sleep(100_000)]
    long_ms, short_ms = lb.interleaved_bench(calls, repeat=3)
    assert long_ms > 2 * short_ms > 0


def test_the_examples(lb, torch, capsys):
    pytest.importorskip("triton")
    runpy.run_path(str(ROOT / "examples/python/softmax.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert "95% interval" in printed
    assert ("is wrong" in printed, "is not checked" in printed) == (False, False)
