"""Keeps the reference's answer for each case, and judges what the rivals give."""

from dataclasses import dataclass, field
from functools import partial

from launchbench import _native
from launchbench._native import Scalar
from launchbench.checking.answer import Answer, Tolerances
from launchbench.checking.arrays import Arrays
from launchbench.checking.cases import Case
from launchbench.checking.reference import Reference
from launchbench.checking.rulings import Ruling, combined, fault_of_form

# Beyond this many bytes, inputs are drawn only twice, and only the latest answer is kept.
LARGE_BYTES = 1 << 29


@dataclass
class Brief:
    """What an entrant must know of the cases. It holds nothing of their answers."""

    timed: list[int] = field(default_factory=lambda: [0])
    """The cases that timed calls take in turn."""
    doubt: str = ""
    """Why no output can be checked, if so."""
    untouchable: list[range] = field(default_factory=list)
    """Memory that the reference returns but does not simply write, and that we cannot restore."""
    weights: list[range] = field(default_factory=list)
    """Memory that the reference only reads, beside given inputs."""

    @property
    def values_vary(self) -> bool:
        """Then no output can pass on what its memory held before."""
        return len(self.timed) > 1


class Referee:
    """`choose_cases` gives it its cases. Whatever happens then, `restore` must follow."""

    def __init__(self, reference: Reference, tolerances: Tolerances) -> None:
        self.reference = reference
        self.tolerances = tolerances
        self.cases: list[Case] = []
        self.brief = Brief()
        self._answers: dict[int, Answer] = {}
        self._first_spreads: dict[str, float] = {}
        self._dtypes: dict[str, str] = {}

    def restore(self) -> None:
        """Leaves the user's arrays with the values that they came with."""
        self.reference.take_spoilt()
        for case in reversed(self.cases):
            if case.values.seed == case.values.seed_of_arguments and not case.values.ways:
                case.load()

    def answer_anew(self, number: int) -> Answer:
        self._make_room()
        return self._keep_answer(number, self.reference.run_first(self.cases[number]))

    def answer(self, number: int) -> Answer:
        if number in self._answers:
            return self._answers[number]
        self._make_room()
        return self._keep_answer(number, self.reference.run(self.cases[number]))

    def drop_the_last_case(self) -> None:
        self.cases.pop()
        self._answers.pop(len(self.cases), None)

    def take_types_from(self, outputs: Arrays) -> None:
        """Where the reference's type is wider than its inputs, the first rival's stands."""
        for name, expected in self.answer(0).outputs.items():
            working_type = self.tolerances.working_type_of(name)
            is_wider = expected.scalar == Scalar.float64 or expected.scalar != working_type
            if name in outputs and outputs[name].is_real and expected.is_real and is_wider:
                self._dtypes[name] = outputs[name].dtype

    def judge(self, number: int, outputs: Arrays) -> Ruling:
        """The outputs must be copies, since the reference may run again."""
        answer = self.answer(number)
        if not answer.outputs:
            return Ruling()
        if fault := fault_of_form(outputs, answer.outputs, answer.dtypes | self._dtypes):
            return Ruling.beyond_tolerances(fault + self.cases[number].values.origin)
        if self.brief.doubt:
            return Ruling()
        return combined([answer.judge(*each, self.tolerances) for each in outputs.items()])

    def gives_the_first_answer(self, case: Case) -> bool:
        """Whether the reference does, on this case. Its own rounding is no excuse here.

        That is learnt by running it, so it would excuse whatever has gone wrong with it.
        """
        answer = self.answer(0)
        outputs = self.reference.run(case)
        return not fault_of_form(outputs, answer.outputs, answer.dtypes) and all(
            answer.is_near(name, array, self.tolerances) for name, array in outputs.items()
        )

    def take_spoiling(self) -> str:
        """How the latest rival has harmed the reference. If that lasts, the new answers stand."""
        if spoilt := self.reference.take_spoilt():
            return f"it changes {spoilt}, which the reference only reads"
        if self.brief.doubt or self.gives_the_first_answer(self.cases[0]):
            return ""
        self._answers.clear()
        self.answer(0)
        return "it changes what the reference reads"

    def _make_room(self) -> None:
        if any(answer.bytes > LARGE_BYTES for answer in self._answers.values()):
            self._answers.clear()

    def _keep_answer(self, number: int, outputs: Arrays) -> Answer:
        case = self.cases[number]
        run_nudged = partial(self.reference.run_nudged, case, self.tolerances.coarsest_type)
        answer = Answer(outputs, case.values.origin, run_nudged if case.nudgeable else None)
        self._answers[number] = answer
        if number == 0:
            self._first_spreads = answer.spreads
        elif case.values.is_widened:
            answer.growths = {
                name: _native.growth_of_errors(spread, self._first_spreads.get(name, 0))
                for name, spread in answer.spreads.items()
            }
        return answer
