"""Times that a short look at CUPTI's records would get wrong."""

import ctypes
import subprocess
import time

import pytest
from programs import NVCC, ROOT

pytestmark = [pytest.mark.gpu, pytest.mark.unsanitized("compares times")]
FIXTURES = ROOT / "tests/fixtures"


@pytest.fixture(scope="module")
def unrecorded(tmp_path_factory):
    library = tmp_path_factory.mktemp("unrecorded") / "unrecorded.so"
    options = ["-arch=native", "-rdc=true", "-shared", "-Xcompiler=-fPIC", "-o", library]
    subprocess.run([NVCC, *options, FIXTURES / "unrecorded.cu", "-lcudadevrt"], check=True)
    return ctypes.CDLL(str(library))


@pytest.mark.parametrize("way", ["plainly", "by_a_child", "in_a_loop"])
def test_work_without_a_record_is_counted(lb, unrecorded, way):
    m = lb.measure(lambda: getattr(unrecorded, way)(), sustained=False)
    # The GPU also pauses for 5 to 8 µs in each of a loop's eight turns.
    assert 400e3 < m.median_ns < 480e3
    assert ("unrecorded_work" in m.warnings) == (way != "plainly")


def test_events_time_a_graphs_loop(lb, unrecorded):
    m = lb.measure(lambda: unrecorded.in_a_loop(), timer="event", sustained=False)
    assert 400e3 < m.median_ns < 480e3


def test_such_work_on_another_stream_is_refused(lb, unrecorded):
    with pytest.raises(RuntimeError, match="another stream of which CUPTI has no record"):
        lb.measure(lambda: unrecorded.by_a_child_elsewhere())


def test_ordinary_calls_have_no_such_work(lb, torch, x):
    pinned = x[:32].cpu().pin_memory()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(100):
            x.neg_()
    calls = [
        lambda: x[:32].copy_(pinned, non_blocking=True),
        lambda: (x.sin(), time.sleep(0.001), x.cos()),
        lambda: x.sum().item(),
        graph.replay,
    ]
    assert ["unrecorded_work" in lb.measure(call).warnings for call in calls] == [False] * 4


def test_a_cold_cache_keeps_nothing_that_a_kernel_asked_it_to(launchbench):
    job = ["--kernel", "chase<keeps>", "--axis", "keeps=0,1", "--axis", "cache=warm,cold"]
    job += ["--args", "in[32768], out[32], 32768", "--block", 32, "--grid", 1, "--no-race"]
    done = launchbench.run("tune", FIXTURES / "kept_lines.cu", *job, "--quick").expect(0)
    times = done.medians("cache", "keeps")
    assert times["cold,0"] > 1.3 * times["warm,0"]
    assert times["cold,1"] == pytest.approx(times["cold,0"], rel=0.1)


def test_a_heavy_product_has_the_time_of_a_lasting_loop(lb, torch):
    a = torch.randn(4096, 4096, device="cuda", dtype=torch.bfloat16)
    m = lb.measure(lambda: a @ a)

    def loop_ns(calls):
        start = time.perf_counter_ns()
        for _ in range(calls):
            a @ a
        torch.cuda.synchronize()
        return (time.perf_counter_ns() - start) / calls

    loop_ns(int(0.5e9 / m.median_ns))
    true_ns = loop_ns(int(2e9 / m.median_ns))
    assert (m.sustained_ns or m.median_ns) == pytest.approx(true_ns, rel=0.05)


@pytest.mark.parametrize("passes", [2, 0], ids=["by its bytes", "by its kernel"])
def test_a_call_that_is_known_to_wait_for_memory_gets_no_load(lb, torch, passes):
    big = torch.zeros(1 << 26, device="cuda")
    calls = []
    m = lb.measure(lambda: calls.append(big.neg_()), bytes=passes * big.nbytes)
    assert m.sustained_ns is None
    assert len(calls) < len(m.samples_ns) + 60
