"""Makes a rival's backward pass part of its call. It takes PyTorch's autograd."""

from collections.abc import Callable, Mapping
from typing import Any

import torch

from launchbench._structure import Named, leaves_in
from launchbench.checking.cases import MakeInputs

# Multiples of one over this, up to 2, are exact in every type of 16 bits or more.
STEPS = 64


def _with_gradient(whole: object, name: str) -> dict[str, Any]:
    leaves = leaves_in(whole, name)
    return {own: leaf for own, leaf in leaves if getattr(leaf, "requires_grad", False)}


def _as_sources(whole: Any) -> Any:
    if isinstance(whole, Mapping):
        return {name: _as_sources(part) for name, part in whole.items()}
    if type(whole) in (tuple, list):
        return type(whole)(map(_as_sources, whole))
    is_real = torch.is_tensor(whole) and (whole.is_floating_point() or whole.is_complex())
    return whole.detach().requires_grad_() if is_real else whole


def with_sources(inputs: MakeInputs) -> MakeInputs:
    """Where no input asks for a gradient, every real one does."""

    def make() -> object:
        made = inputs()
        made = made if _with_gradient(made, "") else _as_sources(made)
        if not _with_gradient(made, ""):
            raise ValueError(
                "gradients=True, but no input can have a gradient; return the weights from inputs"
            )
        return made

    return make


def _from_above(output: Any, number: int) -> Any:
    """The gradient that an output is given. It is the same for every rival, whatever its type."""
    generator = torch.Generator(output.device).manual_seed(number)
    steps = torch.randint(
        -2 * STEPS, 2 * STEPS, output.shape, generator=generator, device=output.device
    )
    return steps.to(output.dtype) / STEPS


def with_backward(call: Callable[..., object], is_the_reference: bool) -> Callable[..., object]:
    given: dict[tuple[object, ...], Any] = {}

    def forward_and_backward(*by_place: object, **by_name: object) -> Named:
        sources = _with_gradient(by_name or by_place, "input")
        with torch.enable_grad():
            result = call(*by_place, **by_name)
        ends = [end for _, end in sorted(_with_gradient(result, "output").items())]
        if is_the_reference and not ends:
            raise ValueError(
                "gradients=True, but the reference's output has none, as under inference_mode"
            )
        if not ends:
            return Named(output=result)
        keys = [(number, end.shape, end.dtype) for number, end in enumerate(ends)]
        for key, end in zip(keys, ends, strict=True):
            if key not in given:
                given[key] = _from_above(end, key[0])
        from_above = [given[key] for key in keys]
        gradients = torch.autograd.grad(
            ends, list(sources.values()), from_above, materialize_grads=True
        )
        # An addition hands its gradient on as it is, and outputs get poisoned.
        ours = {each.untyped_storage().data_ptr() for each in from_above}
        return Named(
            output=result,
            **{
                f"gradient of {name}": (
                    each.clone() if each.untyped_storage().data_ptr() in ours else each
                )
                for name, each in zip(sources, gradients, strict=True)
            },
        )

    return forward_and_backward
