"""What `inputs=` adds to the checks of `compare`."""

import itertools

import made_up
import numpy as np
import pytest
from made_up import timed, uniform

X = np.random.default_rng(0).normal(size=(100, 100)).astype(np.float32)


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
