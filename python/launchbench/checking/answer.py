"""The reference's outputs for one case, and how far from them a right rival may be."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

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
# An index that a tie decides may be off by any amount.
RARE_SHARE = 0.01
TOO_COARSE = (
    "its {} is off by {:.2g}, which one rounding to a coarser type would explain, and so would a "
    "fault; compare the values before they are reduced, or allow it with rtol="
)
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
        return coarsest(*(self.working_types.values() or [self.types_of_inputs]))


def _norm_of(errors: Errors) -> float:
    """Over that of the right values."""
    return math.sqrt(errors.squared_errors / (errors.squared_values or math.inf))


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

    @property
    def dtypes(self) -> dict[str, str]:
        return {name: array.dtype for name, array in self.outputs.items()}

    def is_near(self, name: str, found: Array, tolerances: Tolerances) -> bool:
        """As near as a reference must be to itself, though it adds in another order each time."""
        allowance = self._allowance(name, found, replace(tolerances, rtol=None))
        errors = self.outputs[name].memory.errors_of(found.memory, allowance, None)
        is_finite = math.isfinite(errors.largest)
        return not errors.differing or (is_finite and _norm_of(errors) <= allowance.relative)

    def judge(self, name: str, found: Array, tolerances: Tolerances) -> Ruling:
        expected = self.outputs[name]
        allowance = self._allowance(name, found, tolerances)
        errors = expected.memory.errors_of(found.memory, allowance, None)
        error = _norm_of(errors)
        if not errors.differing:
            is_unclear = self._owes_it_to_a_coarse_type(name, found, tolerances)
            return Ruling(doubt=TOO_COARSE.format(name, error) if is_unclear else "", error=error)

        # Whoever asks for less than the types explain does not want rounding excused.
        usual = self._allowance(name, found, replace(tolerances, rtol=None))
        left = errors
        if allowance.relative >= usual.relative:
            left = self._unexplained(name, found, allowance, errors, tolerances)
        if not left.differing:
            is_rare = errors.differing <= RARE_SHARE * expected.memory.count and not found.is_real
            is_large = error > max(LARGEST_EXPLAINED_ERROR, allowance.relative) and not is_rare
            return Ruling(doubt=TOO_SENSITIVE.format(name) if is_large else "", error=error)

        fault = fault_of_values(name, found, expected, left, self._origin)
        if not found.is_real:
            return Ruling.beyond_tolerances(fault)
        return Ruling(
            fault,
            error=error,
            # So few values cannot show a loss of precision apart from a fault.
            allowed_rtol=allowance.relative if expected.memory.count > FEW_ELEMENTS else math.inf,
            passing_rtol=errors.most_ratio * allowance.relative if allowance.relative else math.inf,
            passing_atol=tolerances.atol + errors.most_excess / self.growths.get(name, 1),
        )

    def _allowance(self, name: str, found: Array, tolerances: Tolerances) -> Allowance:
        working_type = tolerances.working_type_of(name)
        if BARE_REAL in (found.dtype, self.outputs[name].dtype):
            working_type = coarsest(working_type, Scalar.float32)
        atol = tolerances.atol * self.growths.get(name, 1)
        return _native.allowance_of(
            found.memory.scalar, working_type, self.spreads[name], tolerances.rtol, atol
        )

    def _owes_it_to_a_coarse_type(self, name: str, found: Array, tolerances: Tolerances) -> bool:
        """A mean over many values hides a fault below the rounding of any one of them."""
        is_reduced = found.is_real and found.memory.count <= FEW_ELEMENTS
        is_coarser = coarsest(found.scalar, tolerances.working_type_of(name)) != found.scalar
        if not (is_reduced and is_coarser) or tolerances.rtol is not None:
            return False
        fine = self._allowance(name, found, Tolerances(atol=tolerances.atol))
        errors = self.outputs[name].memory.errors_of(found.memory, fine, None)
        if errors.differing:
            errors = self._unexplained(name, found, fine, errors, tolerances)
        return errors.differing > 0

    def _unexplained(
        self, name: str, found: Array, allowance: Allowance, errors: Errors, tolerances: Tolerances
    ) -> Errors:
        """What is left once each element may move as the reference's own does under rounding."""
        if self._run_nudged is None or math.isinf(errors.largest):
            return errors
        for nudges in (each for each in NUDGES if each >= self._nudges):
            try:
                self._learn_responses(self._run_nudged, nudges, tolerances)
            except (AssertionError, ValueError):
                # A nudge has broken what the reference asserts, such as an order.
                self._run_nudged = None
                break
            before = errors.differing
            response = self._responses[name]
            errors = self.outputs[name].memory.errors_of(found.memory, allowance, response)
            makes_progress = errors.differing <= max(FEW_ELEMENTS, before / LEAST_PROGRESS)
            if not (errors.differing and makes_progress):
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
