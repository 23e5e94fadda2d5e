"""Holds the reference, chooses the cases, and judges what the rivals give."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from launchbench import _native
from launchbench.checking.answer import Answer, Tolerances
from launchbench.checking.arrays import Arrays, coarsest, outputs_in
from launchbench.checking.cases import Arguments, Case, MakeInputs
from launchbench.checking.rulings import Ruling, combined, fault_of_form
from launchbench.checking.widening import widenings

DRAWS = 3
# Beyond this many bytes, inputs are drawn only twice, and only the latest answer is kept.
LARGE_BYTES = 1 << 29
REPEATS_OF_THE_REFERENCE = 2


@dataclass
class Brief:
    """What an entrant must know of the cases. It holds nothing of their answers."""

    timed: list[int] = field(default_factory=lambda: [0])
    """The cases that timed calls take in turn."""
    doubt: str = ""
    """Why no output can be checked, if so."""
    untouchable: list[range] = field(default_factory=list)
    """Memory that the reference returns but does not simply write, and that we cannot restore."""


def outputs_of(case: Case, result: object) -> Arrays:
    """An input that the reference writes is an output too."""
    outputs = outputs_in(result)
    if case.arguments.are_given:
        outputs |= {name: case.arrays[name] for name in sorted(case.values.changed)}
    return outputs


class Referee:
    def __init__(
        self,
        reference: Callable[..., object],
        prepare: Callable[[], object] | None,
        tolerances: Tolerances,
    ) -> None:
        self.cases: list[Case] = []
        self.brief = Brief()
        self._reference = reference
        self._prepare = prepare
        self._tolerances = tolerances
        self._answers: dict[int, Answer] = {}
        self._first_spreads: dict[str, float] = {}
        self._dtypes: dict[str, str] = {}
        self._takes_any_values = True

    def begin(self, inputs: MakeInputs | None, seed: int, widens: bool) -> None:
        """Runs the reference on every case. Whatever happens, `restore` must follow."""
        _native.wait_for_gpus()
        if inputs is None:
            self.cases.append(Case.as_it_stands(Arguments(), None))
        else:
            self.cases.append(Case.as_it_stands(Arguments.drawn(inputs, seed), seed))
        self._learn_working_types()
        first = self._first_answer(0)
        self._first_spreads = first.spreads
        tells_anything = first.tells_anything
        if not first.outputs:
            self.brief.doubt = "the reference returned no array"
        elif not self._repeats_itself():
            self.brief.doubt = (
                "the reference gives another answer each time; if it works in place, restore its "
                "inputs in prepare=, or give them as inputs="
            )
        else:
            self._find_pure_outputs()
        if inputs is not None:
            tells_anything |= self._draw_more(inputs, seed)
            if widens and self._takes_any_values and not self.brief.doubt:
                tells_anything |= self._widen()
        if not (tells_anything or self.brief.doubt):
            self.brief.doubt = "the output holds only zeros or NaN; give it other inputs"

    def restore(self) -> None:
        """Leaves the user's arrays with the values that they came with."""
        for case in reversed(self.cases):
            if case.values.seed == case.values.seed_of_arguments and not case.values.ways:
                case.load()

    def take_types_from(self, outputs: Arrays) -> None:
        """For a reference that may be of wider types than the rivals."""
        expected = self._answer(0).outputs
        for name, array in outputs.items():
            if name in expected and array.is_real and expected[name].is_real:
                self._dtypes[name] = array.dtype

    def judge(self, number: int, outputs: Arrays) -> Ruling:
        """The outputs must be copies, since the reference may run again."""
        answer = self._answer(number)
        if not answer.outputs:
            return Ruling()
        dtypes = {name: array.dtype for name, array in answer.outputs.items()} | self._dtypes
        if fault := fault_of_form(outputs, answer.outputs, dtypes):
            return Ruling.beyond_tolerances(fault + self.cases[number].values.origin)
        if self.brief.doubt:
            return Ruling()
        return combined([answer.judge(*each, self._tolerances) for each in outputs.items()])

    def was_spoilt(self) -> bool:
        """Whether the reference no longer gives its answer. The new one then stands."""
        if self.brief.doubt or not self._judge_the_reference().fault:
            return False
        self._answers.clear()
        self._answer(0)
        return True

    def _set_up(self, case: Case) -> None:
        if self._prepare is not None:
            self._prepare()
            _native.wait_for_gpus()
        case.load()

    def _run(self, case: Case) -> Arrays:
        return outputs_of(case, self._run_once(case))

    def _run_nudged(self, case: Case, seed: int, sign: int) -> Arrays:
        self._set_up(case)
        case.nudge(seed, sign, self._tolerances.coarsest_type)
        return outputs_of(case, case.arguments.pass_to(self._reference))

    def _learn_working_types(self) -> None:
        """Where the reference cannot be watched, those of the inputs stand in."""
        case = self.cases[0]
        of_the_inputs = coarsest(*(each.scalar for each in case.arguments.arrays.values()))
        self._tolerances.types_of_inputs = of_the_inputs
        if "torch" not in sys.modules:
            return
        from launchbench.checking.watching import Watch

        self._set_up(case)
        watch = Watch(of_the_inputs, keeps_reads=not case.arguments.are_given)
        try:
            result = watch.run(partial(case.arguments.pass_to, self._reference))
        finally:
            case.arguments.arrays.update(watch.reads)
            case.values.copies.update(watch.copies)
        self._takes_any_values = watch.takes_any_values
        self._tolerances.working_types = watch.working_types_of(outputs_in(result) | case.arrays)

    def _run_once(self, case: Case) -> object:
        self._set_up(case)
        return case.arguments.pass_to(self._reference)

    def _first_answer(self, number: int) -> Answer:
        """It also learns which arrays the reference writes."""
        case = self.cases[number]
        result = self._run_once(case)
        outputs_in(result)
        case.values.changed = set(case.changed_since_loading())
        return self._keep_answer(number, outputs_of(case, result))

    def _answer(self, number: int) -> Answer:
        if number in self._answers:
            return self._answers[number]
        self._make_room()
        return self._keep_answer(number, self._run(self.cases[number]))

    def _make_room(self) -> None:
        if any(answer.bytes > LARGE_BYTES for answer in self._answers.values()):
            self._answers.clear()

    def _keep_answer(self, number: int, outputs: Arrays) -> Answer:
        case = self.cases[number]
        self._make_room()
        run_nudged = partial(self._run_nudged, case) if case.nudgeable else None
        answer = self._answers[number] = Answer(outputs, case.values.origin, run_nudged)
        if case.values.ways:
            answer.growths = {
                name: _native.growth_of_errors(spread, self._first_spreads.get(name, 0))
                for name, spread in answer.spreads.items()
            }
        return answer

    def _judge_the_reference(self) -> Ruling:
        answer = self._answer(0)
        outputs = {name: array.copy() for name, array in self._run(self.cases[0]).items()}
        dtypes = {name: array.dtype for name, array in answer.outputs.items()}
        if fault := fault_of_form(outputs, answer.outputs, dtypes):
            return Ruling(fault)
        ruling = combined([answer.judge(*each, self._tolerances) for each in outputs.items()])
        if ruling.fault and self._tolerances.rtol is not None:
            # A tolerance that the user has tightened is for the rivals.
            usual = replace(self._tolerances, rtol=None)
            return combined([answer.judge(*each, usual) for each in outputs.items()])
        return ruling

    def _repeats_itself(self) -> bool:
        rulings = (self._judge_the_reference() for _ in range(REPEATS_OF_THE_REFERENCE))
        return not any(each.fault or each.doubt for each in rulings)

    def _find_pure_outputs(self) -> None:
        """Of the memory that the reference returns each time, finds what it merely writes.

        That may be poisoned between calls. The rest it also reads, or writes only in part.
        """
        case = self.cases[0]
        earlier = self._run(case)
        lasting = [
            array
            for array in self._run(case).values()
            if array.is_writable and any(array.overlaps(e.addresses) for e in earlier.values())
        ]
        del earlier
        for array in lasting:
            within = [name for name, own in case.arrays.items() if own.overlaps(array.addresses)]
            is_read = any(name not in case.values.changed for name in within)
            if within and (case.arguments.are_given or is_read):
                continue
            kept = array.copy()
            copies = {name: case.values.copies.pop(name) for name in within}
            try:
                array.memory.poison()
                is_pure = not self._judge_the_reference().fault
            finally:
                array.memory.load(kept.memory)
            is_whole = all(case.arguments.arrays[n].addresses == array.addresses for n in within)
            if is_pure and is_whole:
                case.values.changed -= copies.keys()
            elif within:
                case.values.copies.update(copies)
            else:
                self.brief.untouchable.append(array.addresses)

    def _add(self, case: Case) -> Answer:
        self.cases.append(case)
        return self._first_answer(len(self.cases) - 1)

    def _draw_more(self, inputs: MakeInputs, seed: int) -> bool:
        """Also picks the case that timed calls alternate with. True if any answer tells much."""
        first = self.cases[0]
        is_large = sum(each.memory.bytes for each in first.arrays.values()) > LARGE_BYTES
        can_refill = len(first.arrays) == len(first.arguments.arrays)
        tells_anything = False
        for own_seed in range(seed + 1, seed + (2 if is_large else DRAWS)):
            # `inputs` may return the same arrays again, or copies of them.
            self.restore()
            drawn = Case.as_it_stands(Arguments.drawn(inputs, own_seed), own_seed)
            is_like = first.arguments.is_like(drawn.arguments)
            if is_like and can_refill and _same_values(first, drawn):
                continue
            cases = [drawn]
            is_partner = is_like and len(self.brief.timed) == 1
            if is_partner and can_refill:
                cases.append(Case(first.arguments, replace(drawn.values, seed_of_arguments=seed)))
                if is_large and _same_strides(first, drawn):
                    del cases[0], drawn
            while cases:
                tells_anything |= self._add(cases.pop(0)).tells_anything
            if is_partner:
                self.brief.timed.append(len(self.cases) - 1)
        return tells_anything

    def _widen(self) -> bool:
        """Adds the boldest widening that the reference accepts. True if there is one."""
        first = self.cases[0]
        not_finite = self._answer(0).not_finite
        for ways in widenings(first.values.copies):
            number = len(self.cases)
            try:
                answer = self._add(Case(first.arguments, replace(first.values, ways=ways)))
                accepts = answer.not_finite <= not_finite and answer.tells_anything
            except (ArithmeticError, AssertionError, RuntimeError, ValueError):
                _native.wait_for_gpus()
                accepts = False
            if accepts:
                if len(self.brief.timed) == 1:
                    self.brief.timed.append(number)
                return True
            self.cases.pop()
            self._answers.pop(number, None)
        return False


def _same_values(one: Case, other: Case) -> bool:
    theirs = other.values.copies
    return all(
        name in theirs and array.memory.digest() == theirs[name].memory.digest()
        for name, array in one.values.copies.items()
    )


def _same_strides(one: Case, other: Case) -> bool:
    theirs = other.arguments.arrays
    return all(a.byte_strides == theirs[n].byte_strides for n, a in one.arguments.arrays.items())
