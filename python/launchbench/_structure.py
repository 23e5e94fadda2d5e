"""What a call takes or returns, out of its tuples, lists, dictionaries and dataclasses."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

DEEPEST = 32


class Named(dict[str, object]):
    """Several results, whose keys are their whole names."""


def leaves_in(whole: object, name: str, depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Each with a name such as `output[1].mean`. Those that are None are left out."""
    if depth > DEEPEST:
        raise ValueError(f"{name[:40]}... is nested more than {DEEPEST} deep")
    if isinstance(whole, Named):
        parts = list(whole.items())
    elif isinstance(whole, Mapping):
        parts = [(f"{name}[{key!r}]", part) for key, part in whole.items()]
    elif isinstance(whole, tuple | list):
        parts = [(f"{name}[{index}]", part) for index, part in enumerate(whole)]
    elif dataclasses.is_dataclass(whole) and not isinstance(whole, type):
        fields = dataclasses.fields(whole)
        parts = [(f"{name}.{each.name}", getattr(whole, each.name, None)) for each in fields]
    else:
        if whole is not None:
            yield name, whole
        return
    for own_name, part in parts:
        yield from leaves_in(part, own_name, depth + 1)
