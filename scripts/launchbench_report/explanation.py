"""Why a program's step changed: which of its parts grew or shrank, and which stalls it gained."""

import re
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from launchbench_report.step import Amount, Place, Stalls, Step

# A loop's closing wait or first allocation is a share of a call in each step. So a gain must be
# above this many calls in the whole loop, and above the next figure in a step.
_CALLS_AROUND_A_LOOP = 1.5
_FEWEST_CALLS_IN_A_STEP = 0.005
_ERROR_OF_PLACES = 0.25


@dataclass
class PartChange:
    kind: str
    name: str
    old_ns: float = 0
    new_ns: float = 0
    old_count: float = 0
    new_count: float = 0

    @property
    def ns(self) -> float:
        return self.new_ns - self.old_ns

    @property
    def how(self) -> str:
        if not self.old_ns:
            return "new"
        if not self.new_ns:
            return "gone"
        return "longer" if self.ns > 0 else "shorter"


@dataclass
class NewStalls:
    kind: str
    old_count: float
    new_count: float
    places: list[Place]
    """Each with the calls that it gained."""
    ranks: list[int] = field(default_factory=list)
    """Empty unless the program has several."""


@dataclass
class Explanation:
    old_ns: float
    new_ns: float
    parts: list[PartChange]
    """They add up to the difference. That which does most towards it comes first."""
    operators: list[PartChange]
    new_stalls: list[NewStalls]


def _changes(
    old: Sequence[Step], new: Sequence[Step], amounts: Callable[[Step], list[Amount]]
) -> list[PartChange]:
    changes: dict[tuple[str, str], PartChange] = {}

    def change_for(amount: Amount) -> PartChange:
        # An edit moves every line below it.
        key = amount.kind, re.sub(r":\d+\)$", ")", amount.name)
        change = changes.setdefault(key, PartChange(*key))
        change.name = amount.name
        return change

    for amount in (each for step in old for each in amounts(step)):
        change = change_for(amount)
        change.old_ns += amount.ns / len(old)
        change.old_count += amount.count / len(old)
    for amount in (each for step in new for each in amounts(step)):
        change = change_for(amount)
        change.new_ns += amount.ns / len(new)
        change.new_count += amount.count / len(new)
    return list(changes.values())


def _places(runs: Sequence[Stalls]) -> dict[Place, float]:
    calls: dict[Place, float] = {}
    for place in (place for stalls in runs for place in stalls.places):
        key = replace(place, count=0)
        calls[key] = calls.get(key, 0) + place.count / len(runs)
    return calls


def _places_that_gained(
    old: dict[Place, float], new: dict[Place, float], least: float
) -> list[Place]:
    """Where a function gained calls and its lines have moved, each of those lines is named."""

    def in_its_function(place: Place, calls: dict[Place, float]) -> float:
        own = replace(place, line=0)
        return sum(count for each, count in calls.items() if replace(each, line=0) == own)

    gained = [
        replace(place, count=count - old.get(place, 0))
        for place, count in new.items()
        if count - old.get(place, 0) > least
        and in_its_function(place, new) - in_its_function(place, old) > least
    ]
    return sorted(gained, key=lambda place: place.count, reverse=True)


def _adding_up_to(calls: float, places: list[Place]) -> list[Place]:
    """A live run counts every call, but looks up the places of only some."""
    total = sum(place.count for place in places)
    if abs(total - calls) > _ERROR_OF_PLACES * calls:
        return places
    return [replace(place, count=place.count * calls / total) for place in places]


def _least_gain(steps: Sequence[Step]) -> float:
    """In calls a step. Between marks, the same number of steps has exactly the same calls."""
    counts = {step.count for step in steps}
    is_exact = len(counts) == 1 and all(step.is_marked for step in steps)
    calls = 0.5 if is_exact else _CALLS_AROUND_A_LOOP
    return min(0.5, max(_FEWEST_CALLS_IN_A_STEP, calls / max(1, min(counts))))


def _new_stalls(old: Sequence[Step], new: Sequence[Step]) -> list[NewStalls]:
    """Each rank is set against itself. Ranks that gained the same share an entry."""
    before, now = ([step.stalls or {} for step in side] for side in (old, new))
    ranks = sorted(set.intersection(*(set(run) for run in before + now)))
    least = _least_gain([*old, *new])
    found: dict[tuple[str, float, float], NewStalls] = {}
    for rank in ranks:
        for kind in dict.fromkeys(kind for run in now for kind in run[rank]):
            sides = [[run[rank].get(kind, Stalls(0, [])) for run in side] for side in (before, now)]
            # The median, so that one run with a stray call does not decide.
            was, has = (statistics.median(each.count for each in side) for side in sides)
            if has - was <= least:
                continue
            places = _places_that_gained(_places(sides[0]), _places(sides[1]), least / 2)
            entry = NewStalls(kind, was, has, _adding_up_to(has - was, places))
            entry = found.setdefault((kind, round(was, 1), round(has, 1)), entry)
            if len(ranks) > 1:
                entry.ranks.append(rank)
    return list(found.values())


def explain(old: Sequence[Step], new: Sequence[Step]) -> Explanation:
    """Each side has the step of each of its runs."""
    old_ns = statistics.fmean(step.ns for step in old)
    new_ns = statistics.fmean(step.ns for step in new)

    def in_order(changes: list[PartChange]) -> list[PartChange]:
        return sorted(changes, key=lambda change: change.ns, reverse=new_ns >= old_ns)

    return Explanation(
        old_ns,
        new_ns,
        parts=in_order(_changes(old, new, lambda step: step.parts)),
        operators=in_order(_changes(old, new, lambda step: step.operators)),
        new_stalls=_new_stalls(old, new),
    )
