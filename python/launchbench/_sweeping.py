"""Runs `compare` at each point of its axes."""

import itertools
import math
import numbers
import sys
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial

from launchbench import _native
from launchbench._entering import Field, RivalFaultError, check_unless_it_refuses
from launchbench.checking.entrant import in_one_line
from launchbench.comparison import Checks, Comparison
from launchbench.measuring import require_amounts
from launchbench.sweep import Point, Sweep, label_of

Amount = float | Callable[..., float]
MOST_POINTS = 10_000
BAR_WIDTH = 20
OWN_AXES = ("rival", "cache", "gaps")


def points_of(axes: Mapping[str, Iterable[object]]) -> list[Point]:
    if not isinstance(axes, Mapping) or not axes:
        raise ValueError("axes takes the values of each name, as {'n': [256, 1024]}")
    values = {}
    for name, given in axes.items():
        if name in OWN_AXES:
            raise ValueError(f"results have an axis {name} of their own; give yours another name")
        if isinstance(given, str) or not isinstance(given, Iterable):
            raise ValueError(f"the axis {name} takes a list of values, not {given!r}")
        values[name] = list(itertools.islice(given, MOST_POINTS + 1))
        if not values[name] or len(set(map(str, values[name]))) < len(values[name]):
            raise ValueError(f"the axis {name} needs at least one value, and each only once")
    if math.prod(map(len, values.values())) > MOST_POINTS:
        raise ValueError(f"the axes have over {MOST_POINTS:,} points")
    return [dict(zip(values, each, strict=True)) for each in itertools.product(*values.values())]


def _values_beside(value: object) -> Iterator[object]:
    if isinstance(value, numbers.Integral) and int(value) > 1:
        yield int(value) - 1
    elif isinstance(value, tuple | list):
        # A named tuple takes its fields one by one.
        rebuild = getattr(value, "_make", type(value))
        for i, extent in enumerate(value):
            for smaller in _values_beside(extent):
                yield rebuild([*value[:i], smaller, *value[i + 1 :]])


def _points_beside(point: Point) -> Iterator[Point]:
    """One less of each size, which is where a kernel that assumes whole tiles goes wrong."""
    for name, value in point.items():
        for smaller in _values_beside(value):
            yield {**point, name: smaller}


def _with_progress(points: Sequence[Point], verb: str) -> Generator[Point, None, None]:
    """Shows a bar in a terminal or a notebook."""
    is_watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    line = ""
    try:
        for done, point in enumerate(points):
            bar = ("#" * (BAR_WIDTH * done // len(points))).ljust(BAR_WIDTH, ".")
            text = f"[{bar}] {done}/{len(points)} {verb} {label_of(point)}"
            line = _native.shorten(text, 78).ljust(len(line))
            if is_watched:
                print("\r" + line, end="", file=sys.stderr, flush=True)
            yield point
    finally:
        if is_watched:
            print("\r" + " " * len(line) + "\r", end="", file=sys.stderr, flush=True)


def _fault_of_the_gpu() -> str:
    try:
        _native.wait_for_gpus()
    except RuntimeError as fault:
        return in_one_line(fault)
    return ""


def _time_each(
    field: Field,
    inputs: Callable[..., object],
    points: Sequence[Point],
    amounts: Sequence[tuple[float, float]],
) -> Sweep:
    """A size that is too large for the memory, or faults the GPU, must not cost those before it."""
    comparisons = [Comparison([], Checks()) for _ in points]
    errors = []
    fault = ""
    with closing(_with_progress(points, "timing")) as in_turn:
        for i, point in enumerate(in_turn):
            try:
                comparisons[i] = field.compare(
                    partial(inputs, **point), *amounts[i], may_refuse=True
                )
            except Exception as error:
                if i == 0:
                    raise
                if cause := _fault_of_the_gpu():
                    fault = f"{cause}, at {label_of(point)}"
                    break
                errors.append((point, in_one_line(error)))
    sweep = Sweep(list(field.rivals), points, comparisons)
    sweep.errors, sweep.fault = errors, fault
    return sweep


def _check_beside(field: Field, inputs: Callable[..., object], sweep: Sweep, point: Point) -> bool:
    """Marks the rivals that are wrong beside this point. False once the GPU has faulted."""
    comparison = sweep.at(**point)
    for beside in _points_beside(point) if comparison.ranking else ():
        name = ""
        try:
            with field.entered(partial(inputs, **beside)) as (referee, entrants):
                for name in [each.name for each in comparison]:
                    refuses = check_unless_it_refuses(entrants[name], referee)
                    if (fault := entrants[name].standing().wrong) and not refuses:
                        comparison._rule_out(name, f"at {label_of(beside)}, {fault}")
                name = ""
        except Exception as error:
            # The inputs or the reference do not take this size, unless the GPU has faulted.
            if cause := _fault_of_the_gpu():
                culprit = error.rival if isinstance(error, RivalFaultError) else name
                if any(each.name == culprit for each in comparison):
                    comparison._rule_out(culprit, f"at {label_of(beside)}, it faults the GPU")
                sweep.fault = f"{cause}, at {label_of(beside)}"
                return False
    return True


def run_sweep(
    field: Field,
    inputs: Callable[..., object],
    points: Sequence[Point],
    bytes: Amount,
    flops: Amount,
    checks_beside: bool,
) -> Sweep:
    def amounts_at(point: Point) -> tuple[float, float]:
        moved, computed = (each(**point) if callable(each) else each for each in (bytes, flops))
        require_amounts(bytes=moved, flops=computed)
        return moved, computed

    # A mistake in these should not wait for the last point.
    amounts = [amounts_at(point) for point in points]
    sweep = _time_each(field, inputs, points, amounts)
    if sweep.fault or not checks_beside:
        return sweep
    # Last, since a kernel may fault the GPU at a size that it was not written for.
    with closing(_with_progress(points, "checking beside")) as in_turn:
        for point in in_turn:
            if not _check_beside(field, inputs, sweep, point):
                break
    return sweep
