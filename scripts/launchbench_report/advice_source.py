"""Excerpts of the user's source, with each line's time beside it."""

from dataclasses import dataclass
from typing import Any

from launchbench_report.model import InputError

SOURCES_VERSION = 1


@dataclass
class SourceLine:
    number: int
    text: str
    follows_a_gap: bool
    gpu_ns: float
    host_ns: float
    waiting_ns: float
    obstacles: list[str]


def annotated(process: dict[str, Any], sources: dict[str, Any]) -> dict[str, list[SourceLine]]:
    """By the file's path, the file with the costliest line first."""
    if int(sources["format_version"]) != SOURCES_VERSION:
        raise InputError(
            f"sources.json has format version {sources['format_version']}, and this reads "
            f"{SOURCES_VERSION}; upgrade launchbench-report, or give --no-source"
        )
    uses = process.get("lines", [])
    files = {}
    for path in dict.fromkeys(use["file"] for use in uses if use["file"] in sources["files"]):
        texts = {int(number): str(text) for number, text in sources["files"][path].items()}
        lines: list[SourceLine] = []
        for number in sorted(texts):
            own = [use for use in uses if (use["file"], use["line"]) == (path, number)]
            times_ns = [sum(use[key] for use in own) for key in ("gpu_ns", "host_ns", "waiting_ns")]
            obstacles = [
                str(each["text"])
                for each in process["obstacles"]
                if (each["file"], each["line"]) == (path, number)
            ]
            follows_a_gap = bool(lines) and number - 1 not in texts
            gpu_ns, host_ns, waiting_ns = times_ns
            lines.append(
                SourceLine(
                    number, texts[number], follows_a_gap, gpu_ns, host_ns, waiting_ns, obstacles
                )
            )
        files[path] = lines
    return files
