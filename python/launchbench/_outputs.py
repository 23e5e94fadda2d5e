"""Compares what two calls returned, whichever framework made it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from launchbench import _native
from launchbench.measuring import leaves_of

NARROWEST_FIRST = ("bfloat16", "float16", "float32", "float64")


@dataclass
class Output:
    """A copy on the host. It holds on to the original, so that no rival is given that memory."""

    values: NDArray[Any]
    real_type: str | None
    address: int | None
    original: object

    @property
    def tells_anything(self) -> bool:
        return bool(np.any(np.isfinite(self.values) & (self.values != 0)))


def _real_type_of(dtype: object) -> str | None:
    name = str(dtype).removeprefix("torch.")
    name = {"complex64": "float32", "complex128": "float64"}.get(name, name)
    if name in NARROWEST_FIRST:
        return name
    # The types of 8 bits and fewer.
    return NARROWEST_FIRST[0] if "float" in name else None


def _address_of(array: Any) -> int | None:
    if hasattr(array, "data_ptr"):
        return int(array.data_ptr())
    if isinstance(array, np.ndarray):
        return int(array.ctypes.data)
    # JAX never writes into an array that it has returned.
    if not hasattr(array, "block_until_ready") and hasattr(array, "__cuda_array_interface__"):
        return int(array.__cuda_array_interface__["data"][0])
    return None


def _on_the_host(array: Any) -> NDArray[Any]:
    if hasattr(array, "detach"):
        tensor = array.detach().cpu()
        # NumPy has no bfloat16.
        return np.array((tensor.double() if tensor.is_floating_point() else tensor).numpy())
    if hasattr(array, "copy_to_host"):
        return np.array(array.copy_to_host())
    return np.array(array.get() if hasattr(array, "get") else array)


def outputs_of(result: object) -> list[Output]:
    """The arrays and numbers in it. Anything else, such as a launch's handle, is passed over."""
    outputs = []
    for leaf in leaves_of(result):
        if not hasattr(leaf, "dtype") and not isinstance(leaf, int | float | complex):
            continue
        values = _on_the_host(leaf)
        # A bare number has lost the type that it was computed in.
        own_type = values.dtype if isinstance(leaf, int) else getattr(leaf, "dtype", "float32")
        real_type = _real_type_of(own_type)
        if np.iscomplexobj(values):
            values = np.stack([values.real, values.imag], axis=-1)
        kept = values.astype(np.float64) if real_type else values
        outputs.append(Output(kept, real_type, _address_of(leaf), leaf))
    return outputs


def _first_difference(found: Output, expected: Output, rtol: float, atol: float) -> int | None:
    if expected.real_type is None:
        differing = np.flatnonzero(found.values != expected.values)
        return int(differing[0]) if differing.size else None
    found_values, expected_values = (
        np.ascontiguousarray(each.values, np.float64).ravel() for each in (found, expected)
    )
    return _native.first_difference(found_values, expected_values, expected.real_type, rtol, atol)


def difference(found: list[Output], expected: list[Output], rtol: float, atol: float) -> str:
    """In words; empty if they agree. The tolerance is that of the expected type."""
    if len(found) != len(expected):
        return f"the number of its outputs is {len(found)}, not {len(expected)}"
    for number, (ours, theirs) in enumerate(zip(found, expected, strict=True), 1):
        which = f"output {number}" if len(found) > 1 else "its output"
        shape = theirs.values.shape
        if ours.values.shape != shape:
            return f"{which} has the shape {ours.values.shape}, not {shape}"
        index = _first_difference(ours, theirs, rtol, atol)
        if index is not None:
            place = [int(each) for each in np.unravel_index(index, shape)]
            return (
                f"{which} at {place} is {ours.values.flat[index]}, not {theirs.values.flat[index]}"
            )
    return ""
