"""The parts that `launchbench-judge --part` leaves in one folder, taken as one run."""

import re
from collections.abc import Sequence
from dataclasses import replace

from launchbench_report.model import Run
from launchbench_report.pool import pooled

_PART = re.compile(r"part-\d+-of-(\d+)")


def with_parts_joined(runs: Sequence[Run]) -> list[Run]:
    """A run that lacks a part is incomplete. Parts from different kinds of GPU stay apart."""
    groups: dict[object, list[Run]] = {}
    counts: dict[object, int] = {}
    for run in runs:
        folder = run.path.absolute().parent
        part = _PART.fullmatch(folder.name)
        key = (folder.parent, part[1]) if part else run.path
        counts[key] = int(part[1]) if part else 1
        groups.setdefault(key, []).append(run)
    return [run for key, parts in groups.items() for run in _joined(parts, counts[key])]


def _joined(parts: list[Run], count: int) -> list[Run]:
    # A part in which nothing could be timed does not know its GPU.
    knowing = [part for part in parts if "GPU" in part.facts] or parts
    if len({part.machine for part in knowing}) > 1:
        return parts
    whole = pooled([replace(part, facts=knowing[0].facts) for part in parts])
    return [replace(whole, complete=whole.complete and len(parts) == count)]
