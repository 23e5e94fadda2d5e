"""Runs the reference, and keeps the tensors that it holds for itself, such as weights, intact."""

import sys
from collections.abc import Callable
from functools import partial

from launchbench import _native
from launchbench._native import Scalar
from launchbench.checking.answer import Tolerances
from launchbench.checking.arrays import Arrays, coarsest, outputs_in
from launchbench.checking.cases import Arguments, Case, Values


def outputs_of(case: Case, result: object) -> Arrays:
    """A given input that the reference writes is an output too."""
    outputs = outputs_in(result)
    if case.arguments.are_given:
        outputs |= {name: case.arrays[name] for name in sorted(case.values.changed)}
    return outputs


def _case_of(arrays: Arrays, copies: Arrays, names: set[str]) -> Case:
    return Case(Arguments(arrays=arrays), Values(None, None, {n: copies[n] for n in names}))


class Reference:
    def __init__(self, call: Callable[..., object], prepare: Callable[[], object] | None) -> None:
        self._call = call
        self._prepare = prepare
        self.weights = Case.as_it_stands(Arguments(), None)
        """What it holds beside given inputs, and only reads."""
        self._spoilt = ""
        self.takes_any_values = True

    def watch(self, case: Case, tolerances: Tolerances) -> None:
        """Learns what it reads and how finely it computes. A closure's reads become its case."""
        # A mask or other whole numbers are exact, whatever their type.
        exact = case.arrays.keys() - case.nudgeable.keys() if case.arguments.are_given else set()
        rounded = [array for name, array in case.arguments.arrays.items() if name not in exact]
        of_the_inputs = coarsest(*(each.scalar for each in rounded))
        tolerances.types_of_inputs = of_the_inputs
        if "torch" not in sys.modules:
            return
        from launchbench.checking.watching import Watch

        self._set_up(case)
        watch = Watch(case.arguments.arrays, exact, of_the_inputs)
        try:
            result = watch.run(partial(case.arguments.pass_to, self._call))
        finally:
            self._keep(watch.reads, watch.copies, case)
        self.takes_any_values = watch.takes_any_values
        tolerances.working_types = watch.working_types_of(outputs_in(result) | case.arrays)

    def run(self, case: Case) -> Arrays:
        self._set_up(case)
        return outputs_of(case, case.arguments.pass_to(self._call))

    def run_first(self, case: Case) -> Arrays:
        """It also learns which of the case's arrays it writes."""
        self._set_up(case)
        result = case.arguments.pass_to(self._call)
        outputs_in(result)
        case.values.changed = set(case.changed_since_loading())
        return outputs_of(case, result)

    def run_nudged(self, case: Case, working_type: Scalar, seed: int, sign: int) -> Arrays:
        self._set_up(case)
        case.nudge(seed, sign, working_type)
        return outputs_of(case, case.arguments.pass_to(self._call))

    def take_spoilt(self) -> str:
        """The name of a weight that something has changed since the last call, if any."""
        self._mend_weights()
        spoilt, self._spoilt = self._spoilt, ""
        return spoilt

    def _keep(self, reads: Arrays, copies: Arrays, case: Case) -> None:
        if not case.arguments.are_given:
            case.arguments.arrays.update(reads)
            case.values.copies.update(copies)
            return
        written = {n for n in reads if reads[n].memory.digest() != copies[n].memory.digest()}
        case.state = _case_of(reads, copies, written) if written else None
        self.weights = _case_of(reads, copies, reads.keys() - written)
        self.weights.load()

    def _mend_weights(self) -> None:
        if changed := self.weights.changed_since_loading():
            self._spoilt = changed[0]
            self.weights.load()

    def _set_up(self, case: Case) -> None:
        if self._prepare is not None:
            self._prepare()
            _native.wait_for_gpus()
        self._mend_weights()
        case.load()
