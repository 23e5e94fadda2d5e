"""What the referee says of one call, and the words for it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from launchbench import _native
from launchbench._native import Errors, Scalar
from launchbench.checking.arrays import BARE_REAL, Array, Arrays

COARSER_TYPES = {Scalar.float16: "float16 or TF32", Scalar.bfloat16: "bfloat16"}
# Beyond this, the allowance for rounding passes almost anything.
LARGEST_RTOL_OFFERED = 0.1


@dataclass
class Ruling:
    fault: str = ""
    """Why it is wrong."""
    doubt: str = ""
    """Why that cannot be told."""
    error: float = 0
    """The norm of the errors over that of the right values, for the output where that is most."""
    allowed_rtol: float = math.inf
    """The least among the outputs that are wrong."""
    passing_rtol: float = 0
    passing_atol: float = 0
    """Each would pass by itself. They are infinite where no tolerance would."""
    is_on_widened_inputs: bool = False

    @classmethod
    def beyond_tolerances(cls, fault: str) -> "Ruling":
        return cls(fault, passing_rtol=math.inf, passing_atol=math.inf)


def combined(rulings: Sequence[Ruling]) -> Ruling:
    """It names the first fault, and the tolerances that would pass them all."""
    return Ruling(
        fault=next((each.fault for each in rulings if each.fault), ""),
        doubt=next((each.doubt for each in rulings if each.doubt), ""),
        error=max((each.error for each in rulings), default=0),
        allowed_rtol=min((each.allowed_rtol for each in rulings), default=math.inf),
        passing_rtol=max((each.passing_rtol for each in rulings), default=0),
        passing_atol=max((each.passing_atol for each in rulings), default=0),
    )


def _rounded_up(value: float) -> str:
    """To two digits, with a little to spare for a kernel that varies from call to call."""
    step = 10 ** (math.floor(math.log10(value)) - 1)
    return f"{math.ceil(1.05 * value / step) * step:.2g}"


def _options_to_pass(ruling: Ruling) -> str:
    if not 0 < ruling.passing_atol < math.inf:
        return ""
    options = f"atol={_rounded_up(ruling.passing_atol)}"
    if 0 < ruling.passing_rtol < LARGEST_RTOL_OFFERED:
        return f"rtol={_rounded_up(ruling.passing_rtol)} or {options}"
    return options


def _coarser_type_explaining(ruling: Ruling) -> str:
    for scalar, name in COARSER_TYPES.items():
        explained = _native.default_relative(scalar)
        if ruling.passing_rtol <= explained and 5 * ruling.allowed_rtol < explained:
            return name
    return ""


def with_remedy(faults: Sequence[Ruling]) -> str:
    """The first of a rival's faults, and what would allow them all."""
    ruling = combined(faults)
    given = combined([each for each in faults if not each.is_on_widened_inputs])
    options = _options_to_pass(ruling)
    if not options and given.fault and _options_to_pass(given):
        ruling = given
        options = f"{_options_to_pass(given)}, and widen=False"
    if options and (coarser := _coarser_type_explaining(ruling)):
        return (
            f"{ruling.fault}. That is more than the types of its inputs and output explain, "
            f"as if it computed in {coarser}. To allow it, give {options}"
        )
    if ruling.fault and not given.fault:
        return f"{ruling.fault}. If it is not meant for such inputs, give widen=False"
    return f"{ruling.fault}. It would pass with {options}" if options else ruling.fault


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:4]) + (f" and {len(names) - 4} more" if len(names) > 4 else "")


def fault_of_form(found: Arrays, expected: Arrays, dtypes: dict[str, str]) -> str:
    """`dtypes` has the type that each output must have. Empty if all is as it should be."""
    if found.keys() != expected.keys():
        return f"it gives {_listed(list(found))} in place of {_listed(list(expected))}"
    for name, array in found.items():
        is_bare = BARE_REAL in (array.dtype, dtypes[name])
        if array.dtype != dtypes[name] and not (
            is_bare and array.is_real == expected[name].is_real
        ):
            return f"its {name} is of type {array.dtype}, not {dtypes[name]}"
        if array.shape != expected[name].shape:
            return f"its {name} has the shape {array.shape}, not {expected[name].shape}"
    return ""


def _element_of(array: Array, index: int) -> str:
    bits, value = array.memory.element(index)
    if array.is_real:
        return f"{value:.17g}" if array.scalar == Scalar.float64 else f"{value:.7g}"
    # A double does not hold every integer of 64 bits.
    if array.scalar in (Scalar.int64, Scalar.uint64):
        return str(bits - (1 << 64) if value < 0 else bits)
    return str(int(value))


def fault_of_values(name: str, found: Array, expected: Array, errors: Errors, origin: str) -> str:
    count = expected.memory.count
    share = f"{100 * errors.differing / count:.3g}% ({errors.differing:,} of {count:,})"
    at = errors.largest_at
    place = [int(each) for each in np.unravel_index(at, expected.shape)]
    values = f"{_element_of(found, at)}, not {_element_of(expected, at)}"
    size = f" is {errors.largest:.3g}," if math.isfinite(errors.largest) else " is"
    fault = (
        f"{share} of the elements of its {name} differ{origin}. "
        f"The largest error{size} at {place}: {values}"
    )
    # An integer may equal the poison by chance.
    if errors.unwritten > (0 if found.is_real else errors.differing / 2):
        fault += (
            f". {errors.unwritten:,} still hold what launchbench put in that memory, so it "
            "does not write them, or reads them first; restore an array that it works in with "
            "prepare="
        )
    return fault
