"""What `compare` accepts and rejects. NumPy's arrays take the same code as a GPU's."""

import itertools
import re
from dataclasses import dataclass

import made_up
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_up import timed, uniform

from launchbench.checking.arrays import array_of

X = np.random.default_rng(0).normal(size=(100, 100)).astype(np.float32)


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
