"""The mean step of one run of a program, and what it is made of."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace

# How far a time moves from one process to the next, as the deviation of its logarithm. These are
# from default runs on an H100 and an H200: the 24 cases of graph/replay on the host's clock,
# which launch and wait as a step does, and the 172 kernels of over 10 µs.
HOST_SPREAD = 0.042
GPU_SPREAD = 0.006
SPREAD_FREEDOM = 48
# From one step to the next, in the published training loop.
_STEP_SPREAD = 0.055
_FEWEST_BATCHES = 3


@dataclass(frozen=True)
class Amount:
    kind: str
    name: str
    ns: float
    count: float


@dataclass(frozen=True)
class Place:
    call: str
    file: str
    function: str
    line: int
    range: str
    count: float


@dataclass(frozen=True)
class Stalls:
    count: float
    places: list[Place]

    def scaled(self, factor: float) -> "Stalls":
        places = [replace(each, count=factor * each.count) for each in self.places]
        return Stalls(factor * self.count, places)


@dataclass(frozen=True)
class Step:
    ns: float
    count: float
    """How many steps the loop had. With 0 there was no loop, and the step is all of the work."""
    is_marked: bool
    """By a range, where otherwise it was found from the calls."""
    busy_ns: float
    communication_ns: float
    """That no other kernel overlaps."""
    batch_means_ns: list[float]
    gpu_ops: float
    """In the whole run."""
    parts: list[Amount]
    """They add up to the step."""
    operators: list[Amount]
    stalls: dict[int, dict[str, Stalls]] | None
    """For each rank, by kind; None where they were not counted."""
    doubts: list[str]
    is_from_a_trace: bool

    @property
    def _host_share(self) -> float:
        return min(1.0, max(0.0, 1 - self.busy_ns / self.ns))

    @property
    def usual_spread(self) -> float:
        """Between processes. Only the time that the GPU idles moves with the host."""
        return math.hypot(self._host_share * HOST_SPREAD, GPU_SPREAD)

    @property
    def error(self) -> tuple[float, float]:
        """How unsure the mean is within its process, and that figure's degrees of freedom.

        Neighbouring steps are alike, so it comes from the means of whole stretches of them.
        """
        batches = self.batch_means_ns
        if len(batches) < _FEWEST_BATCHES:
            return self._host_share * _STEP_SPREAD / math.sqrt(max(1, self.count)), SPREAD_FREEDOM
        deviation = statistics.stdev(batches) / max(1.0, statistics.fmean(batches))
        return deviation / math.sqrt(len(batches)), len(batches) - 1

    def scaled(self, factor: float) -> "Step":
        def scaled_amounts(amounts: list[Amount]) -> list[Amount]:
            return [replace(one, ns=factor * one.ns, count=factor * one.count) for one in amounts]

        stalls = self.stalls and {
            rank: {kind: each.scaled(factor) for kind, each in own.items()}
            for rank, own in self.stalls.items()
        }
        return replace(
            self,
            ns=factor * self.ns,
            busy_ns=factor * self.busy_ns,
            parts=scaled_amounts(self.parts),
            operators=scaled_amounts(self.operators),
            stalls=stalls,
        )

    def recut(self, count: float) -> "Step":
        """The same loop, taken as this many steps."""
        return replace(self.scaled(max(1, self.count) / count), count=count)


def joined(windows: Sequence[Step]) -> Step:
    """The mean step over several traces of one process."""
    count = sum(each.count for each in windows)
    if len(windows) == 1 or not count:
        return windows[0]
    shares = [each.scaled(each.count / count) for each in windows]
    stalls: dict[int, dict[str, Stalls]] = {}
    for rank, own in (pair for share in shares for pair in (share.stalls or {}).items()):
        all_of_it = stalls.setdefault(rank, {})
        for kind, more in own.items():
            so_far = all_of_it.get(kind, Stalls(0, []))
            all_of_it[kind] = Stalls(so_far.count + more.count, so_far.places + more.places)
    return replace(
        windows[0],
        ns=sum(each.ns for each in shares),
        count=count,
        busy_ns=sum(each.busy_ns for each in shares),
        communication_ns=sum(each.communication_ns * each.count for each in windows) / count,
        batch_means_ns=[ns for each in windows for ns in each.batch_means_ns],
        gpu_ops=sum(each.gpu_ops for each in windows),
        parts=[part for each in shares for part in each.parts],
        operators=[part for each in shares for part in each.operators],
        stalls=stalls,
        doubts=[tag for each in windows for tag in each.doubts],
    )
