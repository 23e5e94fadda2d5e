"""Finds the memory of an array, whichever framework made it."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from launchbench import _native
from launchbench._native import Memory, Scalar
from launchbench._structure import leaves_in

# A number of Python's own has lost the type that it was computed in.
BARE_REAL = "float"
SIXTEEN_BITS = (Scalar.float16, Scalar.bfloat16)
EIGHT_BITS = (Scalar.float8_e4m3fn, Scalar.float8_e5m2)
_PARTS_OF_COMPLEX = {"complex32": "float16", "complex64": "float32", "complex128": "float64"}


def give_cached_memory_back() -> None:
    """What PyTorch has cached, neither our copies nor another process can use."""
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        torch.cuda.empty_cache()


@dataclass
class Array:
    """A complex one has a last dimension of two."""

    memory: Memory
    dtype: str
    shape: tuple[int, ...]
    byte_strides: tuple[int, ...] = ()
    addresses: range = range(0)
    owner: Any = None
    """The framework's object, which keeps the memory alive. A copy has none."""
    is_writable: bool = False

    @property
    def is_real(self) -> bool:
        return _native.default_relative(self.memory.scalar) > 0

    @property
    def scalar(self) -> Scalar:
        """The type whose rounding it shows."""
        return Scalar.float32 if self.dtype == BARE_REAL else self.memory.scalar

    def copy(self) -> "Array":
        try:
            return Array(self.memory.copy(), self.dtype, self.shape)
        except MemoryError:
            give_cached_memory_back()
            return Array(self.memory.copy(), self.dtype, self.shape)

    def overlaps(self, addresses: range) -> bool:
        return max(self.addresses.start, addresses.start) < min(self.addresses.stop, addresses.stop)

    def can_take(self, other: "Array") -> bool:
        """Whether each value of the other has a place of its own here."""
        is_broadcast = 0 in self.byte_strides and self.byte_strides != other.byte_strides
        return (self.dtype, self.shape) == (other.dtype, other.shape) and not is_broadcast


Arrays = dict[str, Array]


def coarsest(*scalars: Scalar) -> Scalar:
    return max([Scalar.float64, *scalars], key=_native.default_relative)


def _dense_strides(shape: Sequence[int], item_bytes: int) -> list[int]:
    return [item_bytes * int(np.prod(shape[at + 1 :])) for at in range(len(shape))]


def _described(
    owner: object,
    address: int,
    dtype: str,
    item_bytes: int,
    shape: Sequence[int],
    byte_strides: Sequence[int] | None,
    *,
    is_on_device: bool,
    is_writable: bool = True,
) -> Array:
    extents = list(shape)
    strides = _dense_strides(shape, item_bytes) if byte_strides is None else list(byte_strides)
    reaches = [(extent - 1) * stride for extent, stride in zip(extents, strides, strict=True)]
    low = address + sum(reach for reach in reaches if reach < 0)
    high = address + sum(reach for reach in reaches if reach > 0) + item_bytes
    name = _PARTS_OF_COMPLEX.get(dtype, dtype)
    if dtype in _PARTS_OF_COMPLEX:
        extents.append(2)
        strides.append(item_bytes // 2)
    elif name not in Scalar.__members__:
        # Any other type is compared byte by byte.
        name = "uint8"
        extents.append(item_bytes)
        strides.append(1)
    memory = Memory(address, Scalar[name], extents, strides, is_on_device)
    addresses = range(low, high) if memory.count else range(0)
    return Array(memory, dtype, tuple(extents), tuple(strides), addresses, owner, is_writable)


def _of_pytorch(tensor: Any) -> Array:
    if tensor.is_quantized:
        tensor = tensor.dequantize()
    if tensor.layout != sys.modules["torch"].strided:
        tensor = tensor.to_dense()
    if tensor.is_conj() or tensor.is_neg():
        tensor = tensor.resolve_conj().resolve_neg()
    if not (tensor.is_cuda or tensor.is_cpu) or (tensor.numel() and not tensor.data_ptr()):
        raise TypeError(f"a {type(tensor).__name__} on {tensor.device} has no values to check")
    size = tensor.element_size()
    return _described(
        tensor,
        tensor.data_ptr(),
        str(tensor.dtype).removeprefix("torch."),
        size,
        tensor.shape,
        [stride * size for stride in tensor.stride()],
        is_on_device=tensor.is_cuda,
    )


def _of_jax(array: Any) -> Array:
    """JAX never writes into an array that it has returned, and neither may we."""
    array.block_until_ready()
    if all(device.platform == "cpu" for device in array.devices()):
        return _of_numpy(np.asarray(array))
    kind = array.dtype
    layout = (array.unsafe_buffer_pointer(), kind.name, kind.itemsize, array.shape, None)
    return _described(array, *layout, is_on_device=True, is_writable=False)


def _of_cuda_interface(array: Any) -> Array:
    facts, kind = array.__cuda_array_interface__, array.dtype
    address, is_read_only = facts["data"]
    layout = (address or 0, kind.name, kind.itemsize, facts["shape"], facts.get("strides"))
    return _described(array, *layout, is_on_device=True, is_writable=not is_read_only)


def _of_numpy(array: Any) -> Array:
    if not (array.dtype.isnative and array.flags.aligned):
        array = array.astype(array.dtype.newbyteorder("="))
    layout = (array.ctypes.data, array.dtype.name, array.itemsize, array.shape, array.strides)
    return _described(array, *layout, is_on_device=False, is_writable=array.flags.writeable)


def array_of(leaf: Any) -> Array | None:
    """None for anything else, such as a launch's handle."""
    if hasattr(leaf, "data_ptr") and hasattr(leaf, "is_cuda"):
        return _of_pytorch(leaf)
    if hasattr(leaf, "block_until_ready"):
        return _of_jax(leaf)
    if hasattr(leaf, "__cuda_array_interface__"):
        return _of_cuda_interface(leaf)
    if isinstance(leaf, np.ndarray) and not leaf.dtype.hasobject:
        return _of_numpy(leaf)
    return None


def _of_a_number(number: Any) -> Array:
    values = np.asarray(number)
    array = _of_numpy(values.astype(float) if values.dtype.hasobject else values)
    if type(number) is float:
        array.dtype = BARE_REAL
    return array


def arrays_in(whole: object, name: str, with_numbers: bool = False) -> Arrays:
    found = {}
    for own_name, leaf in leaves_in(whole, name):
        if with_numbers and isinstance(leaf, int | float | complex | np.number | np.bool_):
            found[own_name] = _of_a_number(leaf)
        elif array := array_of(leaf):
            found[own_name] = array
    return found


def outputs_in(result: object) -> Arrays:
    """It waits until they are written."""
    outputs = arrays_in(result, "output", with_numbers=True)
    _native.wait_for_gpus()
    return outputs


def callers_stream(array: Array) -> int | None:
    """The stream on which the array's framework would use it next. None where it has no such."""
    package = type(array.owner).__module__.partition(".")[0]
    if not array.memory.is_on_device:
        return None
    if hasattr(array.owner, "is_cuda"):
        return int(sys.modules["torch"].cuda.current_stream(array.owner.device).cuda_stream)
    return int(sys.modules["cupy"].cuda.get_current_stream().ptr) if package == "cupy" else None
