"""A case is one set of inputs: the arrays that a call sees, and the values that belong in them."""

import contextlib
import random
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from launchbench import _native
from launchbench._native import Scalar, Way
from launchbench._structure import leaves_in
from launchbench.checking.arrays import EIGHT_BITS, SIXTEEN_BITS, Array, Arrays, arrays_in

MakeInputs = Callable[[], object]
MOST_SCALES = 16


@contextlib.contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seeds the usual generators, and leaves the program's own sequences as they were."""
    with contextlib.ExitStack() as restoring:
        restoring.callback(random.setstate, random.getstate())
        restoring.callback(np.random.set_state, np.random.get_state())
        random.seed(seed)
        np.random.seed(seed % 2**32)
        if torch := sys.modules.get("torch"):
            devices = [torch.cuda.current_device()] if torch.cuda.is_available() else []
            restoring.enter_context(torch.random.fork_rng(devices))
            torch.default_generator.manual_seed(seed)
            if devices:
                torch.cuda.manual_seed(seed)
        if cupy := sys.modules.get("cupy"):
            restoring.callback(cupy.random.set_random_state, cupy.random.get_random_state())
            cupy.random.set_random_state(cupy.random.RandomState(seed))
        yield


@dataclass
class Arguments:
    """What `inputs` returned once. Closures have none, but may still have arrays."""

    by_place: tuple[Any, ...] = ()
    by_name: dict[str, Any] = field(default_factory=dict)
    arrays: Arrays = field(default_factory=dict)

    @classmethod
    def drawn(cls, inputs: MakeInputs, seed: int) -> "Arguments":
        with seeded(seed):
            made = inputs()
        if made is None:
            raise TypeError("inputs returned None; it must return the arguments of a call")
        if not isinstance(made, tuple | list | Mapping):
            made = (made,)
        arrays = arrays_in(made, "input")
        _native.wait_for_gpus()
        if isinstance(made, Mapping):
            return cls(by_name=dict(made), arrays=arrays)
        return cls(by_place=tuple(made), arrays=arrays)

    @property
    def are_given(self) -> bool:
        return bool(self.by_place or self.by_name)

    def pass_to(self, call: Callable[..., object]) -> object:
        return call(*self.by_place, **self.by_name)

    def is_like(self, other: "Arguments") -> bool:
        """Whether the two differ only in the values and strides of their arrays."""
        return self._others() == other._others() and all(
            array.can_take(other.arrays[name]) for name, array in self.arrays.items()
        )

    def _others(self) -> dict[str, str]:
        leaves = leaves_in(self.by_name or self.by_place, "input")
        return {name: "" if name in self.arrays else repr(leaf) for name, leaf in leaves}


@dataclass
class Values:
    """All of a case but its arguments, which each process draws for itself."""

    seed: int | None
    """With which the values were drawn. Closures have none."""
    seed_of_arguments: int | None
    copies: Arrays
    ways: dict[str, tuple[Way, float]] = field(default_factory=dict)
    """How some are changed on their way in."""
    changed: set[str] = field(default_factory=set)
    """The arrays that the reference writes."""

    @property
    def poisoned(self) -> list[str]:
        """Inputs that the reference only writes, and that are filled with poison in this case."""
        return [name for name, (way, _) in self.ways.items() if way == Way.poisoned]

    @property
    def is_widened(self) -> bool:
        return bool(self.ways) and not self.poisoned

    @property
    def origin(self) -> str:
        """For the end of a sentence."""
        if self.seed is None:
            return ""
        if self.poisoned:
            return f" on the inputs of seed={self.seed}, with {self.poisoned[0]} left unset"
        widened = ", made signed or wider" if self.ways else ""
        return f" on the inputs of seed={self.seed}{widened}"


def _tell_its_framework(array: Array) -> None:
    """PyTorch counts the writes to a tensor, and a rival may rightly cache by that count."""
    if hasattr(array.owner, "is_inference") and not array.owner.is_inference():
        sys.modules["torch"].autograd.graph.increment_version(array.owner)


class Case:
    def __init__(self, arguments: Arguments, values: Values) -> None:
        self.arguments = arguments
        self.values = values
        self.state: Case | None = None
        """What the reference holds beside given inputs and writes, such as a cache."""
        self._digests: dict[str, int] = {}
        self._nudgeable: Arrays | None = None

    @classmethod
    def as_it_stands(cls, arguments: Arguments, seed: int | None) -> "Case":
        copies = {name: each.copy() for name, each in arguments.arrays.items() if each.is_writable}
        return cls(arguments, Values(seed, seed, copies))

    @property
    def arrays(self) -> Arrays:
        """Those that it fills."""
        return {name: self.arguments.arrays[name] for name in self.values.copies}

    @property
    def is_written(self) -> bool:
        """Whether a call leaves something to restore."""
        return bool(self.values.changed) or self.state is not None

    def load(self) -> None:
        """An array that still holds its values is only read, which leaves the cache as it was."""
        if self.state is not None:
            self.state.load()
        for name, array in self.arrays.items():
            if array.memory.digest() == self._digests.get(name):
                continue
            array.memory.load(self.values.copies[name].memory, *self.values.ways.get(name, ()))
            self._note_write(array)
        if not self._digests:
            self._digests = self.digests_now()

    def digests_now(self) -> dict[str, int]:
        return {name: array.memory.digest() for name, array in self.arrays.items()}

    def changed_since_loading(self) -> list[str]:
        return [name for name, now in self.digests_now().items() if now != self._digests[name]]

    @property
    def nudgeable(self) -> Arrays:
        """Whole numbers are left alone, since they may be indices or a mask."""
        if self._nudgeable is None:
            self._nudgeable = {
                name: array
                for name, array in self.arrays.items()
                if array.is_real and self.values.copies[name].memory.facts().fractions
            }
        return self._nudgeable

    def nudge(self, seed: int, sign: int, working_type: Scalar) -> None:
        """Moves the loaded values by about as much as rounding them would."""
        done = set()
        for number, array in enumerate(self.nudgeable.values()):
            is_exact = array.scalar in EIGHT_BITS and working_type not in EIGHT_BITS
            if is_exact or array.addresses in done:
                continue
            done.add(array.addresses)
            share = _native.nudge_for(array.scalar)
            # Work in 16 bits rounds wider inputs as well, apart from the few that are its scales.
            if working_type in SIXTEEN_BITS and array.memory.count > MOST_SCALES:
                share = max(share, _native.nudge_for(working_type))
            array.memory.load(array.memory, Way.nudged, sign * share, seed << 20 | number)
            self._note_write(array)

    def _note_write(self, array: Array) -> None:
        if torch := sys.modules.get("torch"):
            # Autocast keeps the casts of leaves, whatever is written to them.
            torch.clear_autocast_cache()
        # A closure's tensor may be part of a graph that autograd still needs.
        if self.arguments.are_given:
            _tell_its_framework(array)
