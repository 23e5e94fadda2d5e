"""The reference's outputs for one case, and how far from them a right rival may be."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from launchbench import _native
from launchbench._native import Allowance, Errors, Memory, Scalar
from launchbench.checking.arrays import BARE_REAL, Array, Arrays, coarsest
from launchbench.checking.rulings import Ruling, fault_of_values

# A few nudges leave some among millions of elements nearly unmoved by chance. So more follow, for
# as long as they explain most of what is left. Each is made in both directions.
NUDGES = (2, 4, 8, 16)
LEAST_PROGRESS = 3
FEW_ELEMENTS = 16
# A nudge of float32 or float64 is a thousand units in the last place or more, so that it shows a
# reference which rounds to TF32. Counted in full, it would excuse float16 too.
SHARE_OF_A_FINE_SLOPE = 1 / 16
# Where rounding explains an error this large, it would explain a fault too.
LARGEST_EXPLAINED_ERROR = 0.1
LARGEST_EXPLAINED_SHARE_OF_INTEGERS = 0.01
TOO_SENSITIVE = (
    "the reference's own {} changes as much when its inputs are merely rounded; "
    "give it tamer inputs"
)

RunNudged = Callable[[int, int], Arrays]
"""Runs the reference on inputs that were nudged with a seed and a sign."""


@dataclass
class Tolerances:
    rtol: float | None = None
    atol: float = 0
    working_types: dict[str, Scalar] = field(default_factory=dict)
    """For each output, the coarsest type that the reference's values go through."""
    types_of_inputs: Scalar = Scalar.float64
    """The coarsest of them, for an output of which that is not known."""

    def working_type_of(self, output: str) -> Scalar:
        return self.working_types.get(output, self.types_of_inputs)

    @property
    def coarsest_type(self) -> Scalar:
        return coarsest(self.types_of_inputs, *self.working_types.values())


class Answer:
    def __init__(self, outputs: Arrays, origin: str, run_nudged: RunNudged | None) -> None:
        self.outputs = {name: array.copy() for name, array in outputs.items()}
        self.spreads = {name: array.memory.spread() for name, array in self.outputs.items()}
        self.growths: dict[str, float] = {}
        """For widened inputs: the factor by which each output's errors grow."""
        self._origin = origin
        self._run_nudged = run_nudged
        self._responses: dict[str, Memory] = {}
        self._nudges = 0

    @property
    def bytes(self) -> int:
        return sum(array.memory.bytes for array in self.outputs.values())

    @property
    def tells_anything(self) -> bool:
        """Whether any value is neither zero nor NaN."""
        facts = (array.memory.facts() for array in self.outputs.values())
        return any(each.least <= each.most for each in facts)

    @property
    def not_finite(self) -> int:
        return sum(array.memory.facts().not_finite for array in self.outputs.values())

    def judge(self, name: str, found: Array, tolerances: Tolerances) -> Ruling:
        expected = self.outputs[name]
        growth = self.growths.get(name, 1)
        working_type = tolerances.working_type_of(name)
        if BARE_REAL in (found.dtype, expected.dtype):
            working_type = coarsest(working_type, Scalar.float32)
        traits = (found.memory.scalar, working_type, self.spreads[name])
        allowance = _native.allowance_of(*traits, tolerances.rtol, tolerances.atol * growth)
        errors = expected.memory.errors_of(found.memory, allowance, None)
        error = math.sqrt(errors.squared_errors / (errors.squared_values or math.inf))
        if not errors.differing:
            return Ruling(error=error)

        # Whoever asks for less than the types explain does not want rounding excused.
        is_strict = allowance.relative < _native.allowance_of(*traits, None, 0).relative
        left = (
            errors if is_strict else self._unexplained(name, found, allowance, errors, tolerances)
        )
        if not left.differing:
            share = errors.differing / expected.memory.count
            is_large = (
                error > LARGEST_EXPLAINED_ERROR
                if found.is_real
                else share > LARGEST_EXPLAINED_SHARE_OF_INTEGERS
            )
            return Ruling(doubt=TOO_SENSITIVE.format(name) if is_large else "", error=error)

        fault = fault_of_values(name, found, expected, left, self._origin)
        if not found.is_real:
            return Ruling.beyond_tolerances(fault)
        return Ruling(
            fault,
            error=error,
            allowed_rtol=allowance.relative,
            passing_rtol=errors.most_ratio * allowance.relative if allowance.relative else math.inf,
            passing_atol=tolerances.atol + errors.most_excess / growth,
        )

    def _unexplained(
        self, name: str, found: Array, allowance: Allowance, errors: Errors, tolerances: Tolerances
    ) -> Errors:
        """What is left once each element may move as the reference's own does under rounding."""
        if self._run_nudged is None or errors.unwritten or math.isinf(errors.largest):
            return errors
        for nudges in (each for each in NUDGES if each >= self._nudges):
            self._learn_responses(self._run_nudged, nudges, tolerances)
            before = errors.differing
            response = self._responses[name]
            errors = self.outputs[name].memory.errors_of(found.memory, allowance, response)
            if not errors.differing or errors.differing > max(
                FEW_ELEMENTS, before / LEAST_PROGRESS
            ):
                break
        return errors

    def _learn_responses(self, run_nudged: RunNudged, nudges: int, tolerances: Tolerances) -> None:
        if not self._responses:
            self._responses = {name: a.memory.no_response() for name, a in self.outputs.items()}
        while self._nudges < nudges:
            self._nudges += 1
            up = {name: array.copy() for name, array in run_nudged(self._nudges, 1).items()}
            down = run_nudged(self._nudges, -1)
            for name, expected in self.outputs.items():
                # The shape of an output may depend on the values.
                if all(name in each and each[name].shape == expected.shape for each in (up, down)):
                    is_fine = tolerances.working_type_of(name) in (Scalar.float32, Scalar.float64)
                    share = SHARE_OF_A_FINE_SLOPE if is_fine else 1
                    moved = (up[name].memory, down[name].memory)
                    expected.memory.raise_response(*moved, share, self._responses[name])
            del up, down
