"""`compare` and `launchbench-judge` on real frameworks. tests/python has the rules themselves."""

import subprocess
import sys
import time

import pytest
from programs import ROOT, WITH_THE_MODULE, read_csv

pytestmark = [pytest.mark.gpu, pytest.mark.unsanitized("it measures in pytest's own process")]


def test_a_wrong_rival_fails_and_gaps_count(lb, x):
    result = lb.compare(
        {"steps": lambda: x + x + x + x, "fused": lambda: 4 * x, "wrong": lambda: 3 * x}
    )
    assert (result.winner, list(result.wrong)) == ("fused", ["wrong"])
    assert result["steps"].median_ns > result["steps"].metrics["busy_ns"]
    assert "gate_opened" not in result["steps"].warnings


def test_the_gate_holds_a_side_stream_that_waits_for_the_callers(lb, torch, x):
    side = torch.cuda.Stream()

    def aside(forks):
        main = torch.cuda.current_stream()
        if forks:
            side.wait_stream(main)
        with torch.cuda.stream(side):
            total = x + x + x + x
        main.wait_stream(side)
        return total

    result = lb.compare({"forked": lambda: aside(True), "loose": lambda: aside(False)})
    assert "gate_opened" not in result["forked"].warnings
    assert "gate_opened" in result["loose"].warnings


@pytest.mark.parametrize("package", ["cupy", "jax.numpy"])
def test_other_array_libraries(lb, package):
    arrays = pytest.importorskip(package)
    y = arrays.arange(1 << 20, dtype="float32")
    result = lb.compare({"sum": lambda: y + y, "product": lambda: 2 * y, "wrong": lambda: y + 1})
    assert (list(result.wrong), result.unchecked) == (["wrong"], {})
    assert result["sum"].kernels


def test_a_rival_that_writes_nothing_is_not_saved_by_a_recycled_block(lb, torch, x):
    result = lb.compare({"twice": lambda: (2 * x).clone(), "idle": lambda: torch.empty_like(x)})
    assert (result.winner, list(result.wrong)) == ("twice", ["idle"])


def test_a_closures_tensors_are_guarded_and_restored(lb, torch, x):
    before = x.clone()
    result = lb.compare(
        {"plain": lambda: x * x, "spoiler": lambda: x.mul_(x).clone(), "next": x.square}
    )
    assert list(result.wrong) == ["spoiler"]
    assert "which the reference only reads" in result.wrong["spoiler"]
    assert torch.equal(x, before)


def test_an_output_that_the_callers_stream_does_not_wait_for_is_wrong(lb, torch, x):
    side = torch.cuda.Stream()

    def aside(joins):
        out = torch.empty_like(x)
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            torch.neg(x, out=out)
        if joins:
            torch.cuda.current_stream().wait_stream(side)
        return out

    result = lb.compare({"own": x.neg, "joined": lambda: aside(True), "left": lambda: aside(False)})
    assert list(result.wrong) == ["left"]


def test_tf32_is_allowed_only_where_the_reference_may_use_it(lb, torch):
    a, b = torch.randn(2, 512, 512, device="cuda")

    def product(precision):
        torch.set_float32_matmul_precision(precision)
        try:
            return a @ b
        finally:
            torch.set_float32_matmul_precision("highest")

    rivals = {"exact": lambda: product("highest"), "tf32": lambda: product("high")}
    assert "float16 or TF32" in lb.compare(rivals).wrong["tf32"]
    assert lb.compare(dict(reversed(rivals.items()))).wrong == {}


def test_gradients_are_checked(lb, torch):
    class Square(torch.autograd.Function):
        @staticmethod
        def forward(context, x, factor):
            context.save_for_backward(x)
            context.factor = factor
            return x * x

        @staticmethod
        def backward(context, above):
            return context.factor * context.saved_tensors[0] * above, None

    result = lb.compare(
        {"right": lambda x: Square.apply(x, 2), "wrong": lambda x: Square.apply(x, 2.1)},
        reference=lambda x: x.double().square(),
        inputs=lambda: torch.rand(99_999, device="cuda"),
        gradients=True,
    )
    assert list(result.wrong) == ["wrong"]
    assert "its gradient of input[0] differ" in result.wrong["wrong"]
    assert sum(each.launches for each in result["right"].kernels) == 3


def test_a_result_that_is_stored_by_its_values_is_wrong(lb, torch):
    stored = {}

    def remembers(a):
        key = a.sum().item()
        if key not in stored:
            stored[key] = a @ a
        return stored[key].clone()

    result = lb.compare(
        {"product": lambda a: a @ a, "remembers": remembers},
        inputs=lambda: torch.randn(1024, 1024, device="cuda"),
    )
    assert "stores its results" in result.wrong["remembers"]


def test_who_wins_in_eager_use(lb, torch, x):
    def slow_to_launch():
        end = time.perf_counter() + 200e-6
        while time.perf_counter() < end:
            pass
        return 4 * x

    result = lb.compare({"steps": lambda: x + x + x + x, "fused": slow_to_launch})
    assert (result.winner, result.eager_winner) == ("fused", "steps")


def test_a_compiled_reference_stays_compiled(lb, torch, x):
    graphs = []

    def backend(graph, _):
        return lambda *arguments: (graphs.append(1), graph(*arguments))[1]

    compiled = torch.compile(lambda x: x.sin() + 1, backend=backend, fullgraph=True)
    assert lb.compare({"compiled": lambda: compiled(x), "eager": lambda: x.sin() + 1}).wrong == {}
    graphs.clear()
    compiled(x)
    assert graphs == [1]


@pytest.mark.parametrize("timer", ["event", "graph", "enqueue", "host"])
def test_every_timer_checks(lb, torch, x, timer):
    side = torch.cuda.Stream()
    with torch.cuda.stream(side):
        rivals = {"sum": lambda: x + x, "product": lambda: 2 * x, "wrong": lambda: 3 * x}
        result = lb.compare(rivals, timer=timer, stream=side)
    assert (list(result.wrong), result.unchecked, len(result.ranking)) == (["wrong"], {}, 2)


def test_do_bench_leaves_cupti_alone(torch):
    script = (
        "import torch, launchbench; x = torch.ones(99, device='cuda');"
        "assert 0.001 < launchbench.do_bench(x.neg) < 0.02;"
        "assert 'cupti_overhead' not in launchbench.measure(x.neg, timer='host').warnings"
    )
    subprocess.run([sys.executable, "-c", script], env=WITH_THE_MODULE, check=True)


def test_the_judge_on_its_example_and_a_fault_of_the_gpu(torch, tmp_path):
    pytest.importorskip("triton")
    example = ROOT / "examples/judge"
    faulty = tmp_path / "faults.py"
    fused = (example / "candidates/fused.py").read_text()
    faulty.write_text(fused.replace("tl.store(out + at", "tl.store(out - 2**40 + at"))
    files = [example / "rms_norm.py", example / "candidates", faulty]
    command = [sys.executable, "-m", "launchbench.judge", *files, "--out", tmp_path / "out"]
    assert subprocess.run(command, env=WITH_THE_MODULE, check=False).returncode == 1
    rows = {row["candidate"]: row for row in read_csv(tmp_path / "out/results.csv")}
    assert {name: row["outcome"] for name, row in rows.items()} == {
        "faults.py": "crashed",
        "fused.py": "measured",
        "in_half.py": "failed",
        "sign_lost.py": "failed",
    }
    assert float(rows["fused.py"]["speedup_low"]) > 1.5


def test_the_references_weights_and_state_are_guarded_and_restored(lb, torch):
    model = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.BatchNorm1d(64)).cuda()
    before = {name: each.clone() for name, each in model.state_dict().items()}

    def spoiler(x):
        model[0].weight.data.mul_(1.5)
        return model(x)

    rivals = {"model": model, "spoiler": spoiler, "next": lambda x: model[1](model[0](x))}
    result = lb.compare(rivals, inputs=lambda: torch.rand(99, 64, device="cuda"))
    assert list(result.wrong) == ["spoiler"]
    assert all(torch.equal(each, before[name]) for name, each in model.state_dict().items())


def test_a_product_of_8_bits_gets_no_excuse_from_their_type(lb, torch):
    def product(a, b, scale=1):
        return (scale * a.float() @ b.float()).bfloat16()

    result = lb.compare(
        {"right": product, "scaled": lambda a, b: product(a, b, 1.05)},
        inputs=lambda: [*torch.randn(2, 256, 256, device="cuda").to(torch.float8_e4m3fn)],
    )
    assert list(result.wrong) == ["scaled"]


def test_a_sweep_finds_a_rival_that_needs_whole_tiles(lb, torch):
    def in_whole_tiles(x):
        result = torch.zeros_like(x)
        end = len(x) // 64 * 64
        result[:end] = 2 * x[:end]
        return result

    result = lb.compare(
        {"steps": lambda x: (4 * x) / 2, "fused": lambda x: 2 * x, "tiles": in_whole_tiles},
        inputs=lambda n: torch.rand(n, device="cuda"),
        axes={"n": [1 << 20, 1 << 24]},
        bytes=lambda n: 8 * n,
    )
    assert result.verdict == "fused wins at n=1048576 and 16777216."
    assert list(result.at(n=1 << 20).wrong) == ["tiles"]
    assert result.plot("bandwidth").axes[0].get_lines()[-1].get_ydata()[0] > 100
