"""What `compare` accepts and rejects. NumPy's arrays take the same code as a GPU's."""

import itertools
import re
from dataclasses import dataclass

import made_up
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import timed

from launchbench.checking.arrays import array_of

X = np.random.default_rng(0).normal(size=(100, 100)).astype(np.float32)


@pytest.fixture
def judge(monkeypatch):
    """Gives "right", or why the rival is not."""

    def run(reference, rival, **options):
        rivals = {"reference": timed(2000, reference), "rival": timed(1000, rival)}
        result = made_up.install(monkeypatch).compare(rivals, **options)
        assert "reference" not in result.wrong
        if "rival" in result.wrong:
            assert result.winner == "reference"
            return result.wrong["rival"]
        return f"unchecked: {result.unchecked['rival']}" if result.unchecked else "right"

    return run


def uniform(*shapes, dtype=np.float32):
    return lambda: [np.random.random(shape).astype(dtype) for shape in shapes]


def changed(place, value):
    copy = X.copy()
    copy[place] = value
    return copy


@dataclass
class Moments:
    mean: np.ndarray
    most: np.ndarray


@pytest.mark.parametrize(
    ("expected", "found", "verdict"),
    [
        (lambda: X @ X, lambda: X[:, ::-1] @ X[::-1], "right"),
        (lambda: X.astype(np.float16), lambda: (X * 1.0005).astype(np.float16), "right"),
        (lambda: changed((0, 0), np.nan), lambda: changed((0, 0), -np.nan), "right"),
        (lambda: {"p": X + 0, "q": 2}, lambda: {"q": 2, "p": X + 0}, "right"),
        (lambda: (X + 0, None, "text"), lambda: [np.asfortranarray(X)], "right"),
        (lambda: 1000.0, lambda: np.float32(1000.001), "right"),
        (lambda: (X + 0, X[:0]), lambda: (X + 0, X[:0]), "right"),
        (X.copy, lambda: changed((99, 98), 9), r"0.01% \(1 of 10,000\).* at \[99, 98\]: 9, not"),
        (X.copy, lambda: changed((5, 5), np.nan), r"at \[5, 5\]: nan"),
        (lambda: changed((0, 0), np.inf), X.copy, r"at \[0, 0\]: .*, not inf"),
        (lambda: X.astype(float), lambda: X.astype(float) + 1e-7, "1e-07"),
        (lambda: X + 1j, lambda: X + 2j, r"at \[\d+, \d+, 1\]: 2, not 1"),
        (
            lambda: np.array([-(2**62)]),
            lambda: np.array([1 - 2**62]),
            "7903, not -4611686018427387904",
        ),
        (X.copy, X.flatten, r"has the shape \(10000,\), not \(100, 100\)"),
        (lambda: (X > 0).astype(np.uint8), lambda: X > 0, "of type bool, not uint8"),
        (X.copy, lambda: X.astype(np.float16), "of type float16, not float32"),
        (lambda: (X + 0, X + 0), X.copy, r"gives output in place of output\[0\], output\[1\]"),
        (lambda: {"a": X + 0}, lambda: {"b": X + 0}, r"output\['b'\] in place of output\['a'\]"),
        (
            lambda: [Moments(X.mean(0), X.max(0))],
            lambda: [Moments(X.mean(0), X.min(0))],
            r"output\[0\]\.most",
        ),
        (lambda: 0 * X, lambda: 0 * X, "unchecked: the output holds only zeros"),
        (X.copy, lambda: None, "unchecked: it returned no array"),
        (
            lambda: np.random.random(99),
            lambda: np.random.random(99),
            "unchecked: .* another answer",
        ),
    ],
)
def test_outputs(judge, expected, found, verdict):
    assert re.search(verdict, judge(expected, found))


def test_nesting_has_a_limit(judge):
    endless = []
    endless.append(endless)
    with pytest.raises(ValueError, match="nested more than 32 deep"):
        judge(lambda: endless, X.copy)


@pytest.mark.parametrize("prepare", [None, lambda: None])
def test_a_rival_cannot_pass_on_what_another_wrote(judge, prepare):
    out = np.empty_like(X)

    def half():
        np.add(X[:50], 1, out=out[:50])
        return out

    verdict = judge(lambda: np.add(X, 1, out=out), half, prepare=prepare)
    assert "5,000 still hold what launchbench put" in verdict
    assert (out == X + 1).all()


def test_an_array_that_the_reference_keeps_is_never_poisoned(judge):
    state = X.copy()
    verdict = judge(lambda: np.maximum(state, 0, out=state), lambda: state)
    assert verdict.startswith("unchecked: its array already held the answer")
    assert (state == np.maximum(X, 0)).all()


def test_work_in_place_is_checked_with_prepare(judge):
    y = X.copy()
    options = {"prepare": lambda: np.copyto(y, X)}
    assert (
        judge(lambda: np.add(y, y, out=y), lambda: np.multiply(y, 2, out=y), **options) == "right"
    )
    assert "differ" in judge(lambda: np.add(y, y, out=y), lambda: y, **options)


def test_one_wrong_call_is_found_whichever_it_is(judge):
    def wrong_once(bad_call):
        calls = itertools.count(1)
        verdict = judge(lambda: X + 1, lambda: X + 1 + (next(calls) == bad_call), timer="event")
        return verdict, next(calls) - 1

    verdict, calls = wrong_once(None)
    assert (verdict, calls > 3 * made_up.CALLS_IN_A_ROUND) == ("right", True)
    assert [call for call in range(1, calls + 1) if "differ" not in wrong_once(call)[0]] == []


def test_a_rival_that_spoils_a_closures_input_is_wrong_and_the_next_is_not(monkeypatch):
    x = X.copy()
    rivals = {
        "reference": timed(3000, lambda: (x * x).sum(1)),
        "spoiler": timed(1000, lambda: (x * x).sum(1) + np.multiply(x, 1.5, out=x).sum() * 0),
        "next": timed(2000, lambda: np.square(x).sum(1)),
    }
    result = made_up.install(monkeypatch).compare(rivals)
    assert (list(result.wrong), result.winner) == (["spoiler"], "next")


@pytest.mark.parametrize("factor", [1.0003, 1.002, 1.01])
@pytest.mark.parametrize("name", ["rtol", "atol"])
def test_the_tolerance_that_a_failure_names_passes_and_a_third_of_it_does_not(judge, name, factor):
    job = (lambda x: x * x, lambda x: x * x * np.float32(factor**3))
    options = {"inputs": uniform((500,))}
    passing = float(re.search(rf"{name}=([\d.e+-]+)", judge(*job, **options))[1])
    assert judge(*job, **options, **{name: passing}) == "right"
    assert "differ" in judge(*job, **options, **{name: passing / 3})


def test_atol_only_loosens(judge):
    assert judge(lambda: X @ X, lambda: X[:, ::-1] @ X[::-1], atol=1e-12) == "right"
    assert "differ" in judge(lambda: X @ X, lambda: X[:, ::-1] @ X[::-1], rtol=0)


def test_less_precision_than_the_types_is_wrong_and_says_so(judge):
    def in_half(a, b):
        return (a.astype(np.float16) @ b.astype(np.float16)).astype(np.float32)

    verdict = judge(np.matmul, in_half, inputs=uniform((40, 64), (64, 40)))
    assert "as if it computed in float16 or TF32. To allow it, give rtol=" in verdict
    halves = uniform((40, 64), (64, 40), dtype=np.float16)
    assert judge(lambda a, b: a.astype(np.float32) @ b, in_half, inputs=halves) == "right"


def test_one_rounding_to_float16_is_more_than_float32_explains(judge):
    def rounded(x):
        return np.exp(x).astype(np.float16).astype(np.float32)

    assert "float16 or TF32" in judge(np.exp, rounded, inputs=uniform((500,)))


def test_a_reference_that_rounds_its_inputs_lets_a_rival_do_the_same(judge):
    def rounded(x):
        return x.astype(np.float16).astype(np.float32)

    def normal():
        return np.random.normal(size=(2, 200, 200)).astype(np.float32)

    def exact(x):
        return x[0] @ x[1]

    assert judge(lambda x: exact(rounded(x)), exact, inputs=normal) == "right"
    assert "float16 or TF32" in judge(exact, lambda x: exact(rounded(x)), inputs=normal)


def test_an_error_that_the_references_own_rounding_explains_passes(judge):
    def far_from_zero():
        return (10_000 + np.random.normal(size=(50, 300))).astype(np.float32)

    def centred(x):
        return x - x.mean(1, keepdims=True)

    def exactly(x):
        return centred(x.astype(float)).astype(np.float32)

    x = 10_000 + X
    assert "differ" in judge(lambda: centred(x), lambda: exactly(x))
    assert judge(centred, exactly, inputs=far_from_zero) == "right"


def test_an_integer_may_differ_only_where_rounding_decides_it(judge):
    inputs = uniform((300_000,))
    scale = np.float32(0.0173)

    def quantised(x):
        return np.rint(x / scale).astype(np.int16)

    assert (
        judge(quantised, lambda x: np.rint(x * (1 / scale)).astype(np.int16), inputs=inputs)
        == "right"
    )
    assert "differ" in judge(quantised, lambda x: (x / scale).astype(np.int16), inputs=inputs)


def test_signed_values_are_tried_unless_the_reference_or_the_user_refuses(judge):
    job, inputs = (lambda x: np.maximum(x, 0), np.copy), uniform((500,))
    assert "on the inputs of seed=0, made signed or wider" in judge(*job, inputs=inputs)
    assert judge(*job, inputs=inputs, widen=False) == "right"
    with np.errstate(invalid="ignore"):
        assert judge(np.sqrt, lambda x: np.sqrt(np.abs(x)), inputs=inputs) == "right"


def test_widening_keeps_the_structure_of_an_input(judge):
    def triangular():
        return np.triu(np.random.random((40, 40)))

    def shares():
        weights = np.random.random((40, 40))
        return weights / weights.sum(1, keepdims=True)

    assert judge(np.negative, lambda x: -np.triu(x), inputs=triangular) == "right"
    assert judge(lambda p: (p + 1).sum(1), lambda p: np.full(40, 41.0), inputs=shares) == "right"


def test_timed_calls_see_other_values_at_the_same_address(judge):
    seen = []

    def rival(x):
        seen.append((x.ctypes.data, float(x[0])))
        return -x

    assert judge(np.negative, rival, inputs=uniform((500,))) == "right"
    addresses, values = zip(*seen[-made_up.CALLS_IN_A_ROUND :], strict=True)
    assert len(set(addresses)) == 1
    assert all(before != after for before, after in itertools.pairwise(values))


def test_a_result_that_is_stored_by_address_is_wrong(judge):
    stored = {}

    def rival(x):
        return stored.setdefault(x.ctypes.data, -x).copy()

    assert "differ on the inputs of seed=1" in judge(np.negative, rival, inputs=uniform((500,)))


def test_a_result_that_is_stored_by_value_is_wrong(monkeypatch):
    stored, was_stored = {}, []

    def rival(x):
        was_stored.append(x.tobytes() in stored)
        return stored.setdefault(x.tobytes(), -x).copy()

    rivals = {
        "reference": timed(50_000, np.negative),
        "rival": timed(lambda: 2000 if was_stored[-1] else 50_000, rival),
    }
    result = made_up.install(monkeypatch).compare(rivals, inputs=uniform((500,)))
    assert "so it stores its results" in result.wrong["rival"]


@pytest.mark.parametrize(("slow_surveys", "warnings"), [(1, []), (2, ["gpu_shared"])])
def test_a_disturbance_is_not_taken_for_stored_results(monkeypatch, slow_surveys, warnings):
    def ns():
        own = sum(timer == "kernel" for timer, _ in made_up.rounds_taken)
        return 50_000 if own in (0, 4)[:slow_surveys] else 2000

    rivals = {"rival": timed(ns, np.negative, warnings=warnings)}
    compare = made_up.install(monkeypatch).compare
    assert compare(rivals, reference=np.negative, inputs=uniform((500,))).wrong == {}
    assert ("kernel", 50_000) in made_up.rounds_taken


def test_each_set_comes_with_its_own_strides(judge):
    pitches = itertools.count(30)

    def as_if_dense(x):
        return np.lib.stride_tricks.as_strided(x, strides=(120, 4)).sum(1)

    def inputs():
        return uniform((9, next(pitches)))()[0][:, :30]

    assert "seed=1" in judge(lambda x: x.sum(1), as_if_dense, inputs=inputs)


def test_inputs_are_written_as_the_reference_writes_them(judge):
    inputs = uniform((500,), (500,))

    def into(x, out):
        np.negative(x, out=out)

    assert judge(into, lambda x, out: np.copyto(out, -x), inputs=inputs) == "right"
    assert "its input[1] differ" in judge(into, lambda x, out: None, inputs=inputs)
    verdict = judge(np.add, lambda x, y: np.add(x, y, out=x), inputs=inputs)
    assert verdict == "it changes input[0], which the reference only reads"


def test_an_argument_that_the_reference_only_writes_is_no_place_to_build_on(judge):
    def inputs():
        return np.random.random(500) - 0.5, np.zeros(500)

    def positives_only(x, out):
        out[x > 0] = x[x > 0]

    job = (
        lambda x, out: np.maximum(x, 0, out=out),
        lambda x, out: (positives_only(x, out), out)[1],
    )
    assert "with input[1] left unset" in judge(*job, inputs=inputs)
    assert judge(*job, inputs=inputs, widen=False) == "right"


def test_a_table_that_a_rival_returns_as_it_is_stays_whole(judge):
    table = np.arange(1.0, 100)
    lengths = itertools.cycle([20, 20, 70])
    job = (lambda x: (-x, table[: len(x)].copy()), lambda x: (-x, table[: len(x)]))
    assert judge(*job, inputs=lambda: np.random.random(next(lengths))) == "right"
    assert (table == np.arange(1.0, 100)).all()


def test_spoiling_the_reference_is_never_taken_for_its_rounding(monkeypatch):
    weight = X.copy()

    def spoiler(x):
        np.copyto(weight, X.T)
        return x @ weight.T

    rivals = {
        "reference": timed(3000, lambda x: x @ weight),
        "spoiler": timed(1000, spoiler),
        "off": timed(2000, lambda x: np.float32(1.05) * x @ weight),
    }
    result = made_up.install(monkeypatch).compare(rivals, inputs=uniform((9, 100)))
    assert list(result.wrong) == ["spoiler", "off"]


def test_a_coarse_input_does_not_excuse_a_fault_in_a_mean(judge):
    def loss(x, y):
        return np.square(x.astype(np.float32) - y).mean()

    options = {"inputs": uniform((99_999,), (99_999,), dtype=np.float16)}
    assert judge(loss, lambda x, y: loss(y[::-1], x[::-1]), **options) == "right"
    assert judge(loss, lambda x, y: loss(x, y) * np.float32(1.001), **options).startswith(
        "unchecked"
    )


def test_the_seed_of_a_failure_gives_its_inputs_again(judge):
    def rival(x):
        return -x + (x[0] < 0.5)

    options = {"inputs": uniform((500,)), "widen": False}
    first = judge(np.negative, rival, **options)
    assert "seed=1" in first
    assert judge(np.negative, rival, seed=1, **options) == first


def test_the_users_arrays_and_generators_are_left_as_they_were(judge):
    x = np.random.random(500)
    before, state = x.copy(), np.random.get_state()[1].copy()
    judge(np.negative, lambda x: np.negative(x, out=x), inputs=lambda: x)
    assert (x == before).all()
    assert (np.random.get_state()[1] == state).all()


def test_a_later_call_that_raises_costs_only_that_rival(judge):
    def rival(x):
        assert x.min() > 0, "positive only"
        return -x

    verdict = judge(np.negative, rival, inputs=uniform((500,)))
    assert "made signed or wider raised AssertionError: positive only" in verdict
    with pytest.raises(ZeroDivisionError):
        judge(np.negative, lambda x: 1 / 0, inputs=uniform((500,)))


def test_a_timed_call_that_raises_costs_only_that_rival(judge):
    def rival():
        if made_up.rounds_taken:
            raise RuntimeError("worn out")
        return X + 1

    assert (
        judge(lambda: X + 1, rival, timer="event") == "a later call raised RuntimeError: worn out"
    )


def test_functions_may_assert_what_a_nudge_would_break(judge):
    def in_order(factor):
        def scaled(x):
            assert (np.diff(x) >= 0).all()
            return factor * x

        return scaled

    options = {"inputs": lambda: np.sort(uniform((50_000,))()[0])}
    assert judge(in_order(2), in_order(2), **options) == "right"
    assert "differ" in judge(in_order(2), in_order(3), **options)


@given(
    shape=st.lists(st.integers(1, 4), min_size=1, max_size=4),
    steps=st.lists(st.sampled_from([1, 2, -1]), min_size=4, max_size=4),
    dtype=st.sampled_from(["bool", "int16", "float16", "float32", "complex128"]),
    data=st.data(),
)
def test_any_view_is_read_and_written_in_its_own_order(shape, steps, dtype, data):
    whole = np.arange(1, 1 + np.prod(shape)).reshape(shape).astype(dtype)
    order = data.draw(st.permutations(range(len(shape))))
    view = whole[tuple(slice(None, None, step) for step in steps[: len(shape)])].transpose(order)
    dense = np.array(view, order="C")
    assert array_of(view).memory.digest() == array_of(dense).memory.digest()
    untouched = whole.copy()
    kept = array_of(view).copy()
    array_of(view).memory.poison()
    assert array_of(view).memory.digest() != kept.memory.digest()
    array_of(view).memory.load(kept.memory)
    assert (whole == untouched).all()
