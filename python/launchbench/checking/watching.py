"""Watches one call of a PyTorch reference, to learn what it reads and how finely it computes.

A rival is never watched, since that could change what it runs.
"""

import contextlib
import sys
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from launchbench import _native
from launchbench._native import Scalar
from launchbench._structure import leaves_in
from launchbench.checking.arrays import Arrays, array_of, coarsest
from launchbench.checking.precision import History, joined

# TF32 has as many digits.
TF32 = Scalar.float16
PRODUCTS = {"mm", "bmm", "addmm", "addbmm", "baddbmm", "_addmm_activation", "matmul", "linear"}
PRODUCTS |= {"einsum", "tensordot", "bilinear", "_trilinear", "linalg_matmul"}
CONVOLUTIONS = {"convolution", "_convolution", "convolution_backward", "_cudnn_rnn", "lstm", "gru"}
CONVOLUTIONS |= {f"conv{kind}{rank}d" for kind in ("", "_transpose") for rank in (1, 2, 3)}
# These end the CUDA context over a value outside their range.
ASSERTING = {"binary_cross_entropy", "multinomial", "bernoulli", "poisson", "_assert_async"}
# Of the GPU's free memory, for copies of what the reference reads.
SHARE_FOR_COPIES = 0.25


def _allows_tf32(operator: str) -> bool:
    backends: Any = torch.backends
    if operator not in PRODUCTS | CONVOLUTIONS:
        return False
    # From PyTorch 2.9, asking in the older way is an error once the newer one has been used.
    if hasattr(backends.cudnn, "conv"):
        setting = backends.cuda.matmul if operator in PRODUCTS else backends.cudnn.conv
        return bool(setting.fp32_precision == "tf32")
    return bool((backends.cuda.matmul if operator in PRODUCTS else backends.cudnn).allow_tf32)


def _products_in(operator: str) -> int:
    if "attention" in operator:
        return 2
    return int(operator in PRODUCTS | CONVOLUTIONS or operator.startswith("_scaled_mm"))


def _plain_tensors_in(whole: object) -> list[Any]:
    return [
        leaf
        for _, leaf in leaves_in(whole, "")
        if type(leaf) in (torch.Tensor, torch.nn.Parameter)
        and leaf.layout == torch.strided
        and (leaf.is_cuda or leaf.is_cpu)
        and not (leaf.is_conj() or leaf.is_neg() or leaf.is_quantized or leaf.is_nested)
        and leaf.numel()
        and leaf.data_ptr()
    ]


def _storage_of(tensor: Any) -> int:
    return int(tensor.untyped_storage().data_ptr())


def _scalar_of(tensor: Any) -> Scalar:
    name = str(tensor.dtype.to_real()).removeprefix("torch.")
    return Scalar.__members__.get(name, Scalar.float64)


class Watch(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, inputs: Arrays, exact: set[str], of_the_inputs: Scalar) -> None:
        super().__init__()
        self.reads: Arrays = {}
        """The tensors that were there before the call, apart from the given inputs."""
        self.copies: Arrays = {}
        """Of those, as they were then."""
        self.takes_any_values = True
        self._coarsest_seen = of_the_inputs
        self._histories: dict[int, History] = {}
        """Of the values in each storage."""
        self._rounded: set[int] = set()
        """The storages that were written from another type."""
        owners = [array.owner for array in inputs.values()]
        self._needing_no_copy = {_storage_of(each) for each in _plain_tensors_in(owners)}
        exact_ones = _plain_tensors_in([inputs[name].owner for name in exact])
        self._exact = {_storage_of(each) for each in exact_ones}
        self._seen: set[tuple[object, ...]] = set()
        free_bytes = torch.cuda.mem_get_info()[0] if torch.cuda.is_available() else sys.maxsize
        self._room_bytes = SHARE_FOR_COPIES * free_bytes

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Otherwise PyTorch imports its compiler, which takes seconds."""
        return False

    def run(self, call: Callable[[], object]) -> object:
        """Gives what it returns, or None if it cannot be watched."""
        try:
            with contextlib.ExitStack() as watching:
                # A compiled function would otherwise stay uncompiled for good. Before PyTorch 2.6
                # that cannot be prevented, and this raises.
                if "torch._dynamo" in sys.modules:
                    watching.enter_context(torch.compiler.set_stance("force_eager"))
                watching.enter_context(self)
                return call()
        except Exception:
            # Some operators refuse to be watched. A real error comes again in the next call.
            return None
        finally:
            _native.wait_for_gpus()

    def working_types_of(self, outputs: Arrays) -> dict[str, Scalar]:
        return {
            name: self._histories[_storage_of(tensor)].working_type
            for name, array in outputs.items()
            for tensor in _plain_tensors_in(array.owner)
            if _storage_of(tensor) in self._histories
        }

    def __torch_dispatch__(
        self, function: Any, types: object, args: Any = (), kwargs: Any = None
    ) -> Any:
        sources = _plain_tensors_in((args, kwargs))
        for source in sources:
            self._keep_if_older(source)
        result = function(*args, **(kwargs or {}))
        self._note(function.overloadpacket.__name__, sources, _plain_tensors_in(result))
        return result

    def _keep_if_older(self, tensor: Any) -> None:
        place = (tensor.data_ptr(), tensor.shape, tensor.stride())
        if _storage_of(tensor) in self._needing_no_copy or place in self._seen:
            return
        self._seen.add(place)
        is_capturing = tensor.is_cuda and torch.cuda.is_current_stream_capturing()
        array = None if is_capturing else array_of(tensor)
        if array is None or array.memory.bytes > self._room_bytes:
            return
        self._room_bytes -= array.memory.bytes
        _native.wait_for_gpus()
        name = f"the {array.dtype} tensor of shape {tuple(tensor.shape)} at {place[0]:#x}"
        self.reads.setdefault(name, array)
        self.copies.setdefault(name, array.copy())

    def _history_of(self, source: Any) -> History:
        storage = _storage_of(source)
        history = self._histories.get(storage, History())
        if storage in self._exact:
            return history
        return history.read_as(_scalar_of(source), storage in self._rounded)

    def _note(self, operator: str, sources: list[Any], results: list[Any]) -> None:
        histories = [self._history_of(each) for each in sources]
        has_float32 = any(each.is_cuda and each.dtype == torch.float32 for each in sources)
        if has_float32 and _allows_tf32(operator):
            histories.append(History(TF32))
        history = joined(histories, _products_in(operator))
        seen = (history.coarsest_type, history.given_in)
        self._coarsest_seen = coarsest(self._coarsest_seen, *seen)
        if "empty" in operator:
            # A kernel that PyTorch does not see will fill it, from anything at all.
            history = History(self._coarsest_seen)
        storages = [_storage_of(each) for each in sources]
        types = {each.dtype for each in sources}
        for result in results:
            storage = _storage_of(result)
            self._histories[storage] = history
            if storage not in storages:
                self._needing_no_copy.add(storage)
                self._rounded.discard(storage)
            if types - {result.dtype}:
                self._rounded.add(storage)
            # A view of what has been kept needs no copy of its own.
            self._seen.add((result.data_ptr(), result.shape, result.stride()))
        if operator.removesuffix("_") in ASSERTING or _makes_indices(operator, sources, results):
            self.takes_any_values = False


def _makes_indices(operator: str, sources: list[Any], results: list[Any]) -> bool:
    return (
        operator in ("_to_copy", "to")
        and any(each.is_floating_point() for each in sources)
        and any(each.dtype in (torch.int32, torch.int64) for each in results)
    )
