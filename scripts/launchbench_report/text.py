"""Figures and names as text."""

import math
import re
from collections.abc import Iterable, Sequence

from launchbench_report.model import AxisValue

_UNITS = ((1e9, "s"), (1e6, "ms"), (1e3, "µs"), (1.0, "ns"))
_BINARY = ((1 << 30, "Gi"), (1 << 20, "Mi"), (1 << 10, "Ki"))


def time_unit(nanoseconds: float) -> tuple[float, str]:
    return next((unit for unit in _UNITS if abs(nanoseconds) >= 0.9995 * unit[0]), _UNITS[-1])


def duration(nanoseconds: float) -> str:
    if not math.isfinite(nanoseconds):
        return ""
    scale, unit = time_unit(nanoseconds)
    return f"{figure(nanoseconds / scale)} {unit}"


def figure(value: float) -> str:
    """Three significant digits, and never an exponent for a large number."""
    return f"{value:,.0f}" if abs(value) >= 999.5 else f"{value:.3g}"


def compact(value: AxisValue) -> str:
    """1048576 as 1Mi, the way that --axis takes it."""
    if not isinstance(value, str):
        for size, suffix in _BINARY:
            if value >= size and value % size == 0 and value != 1024:
                return f"{value // size:.0f}{suffix}"
    return str(value)


def listed(items: Sequence[str], most: int = 8, conjunction: str = "and") -> str:
    if len(items) > most:
        items = [*items[:most], f"{len(items) - most} more"]
    return f" {conjunction} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def counted(count: float, noun: str) -> str:
    return f"{count:g} {noun}{'' if count == 1 else 's'}"


def unbroken(text: str) -> str:
    """Keeps each time on one line with its unit, where a page wraps the text."""
    return re.sub(r"(?<=\d) (?=(ns|µs|ms|s)\b)", "\N{NO-BREAK SPACE}", text)


def printable(text: str, most: int = 2000) -> str:
    """One line without control characters, which would steer a terminal or break an SVG."""
    clean = re.sub("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", " ", text)
    return clean if len(clean) <= most else clean[: most - 1] + "…"


def markdown(text: str) -> str:
    """Text that Markdown shows as it is, with no link, mention, tag or table break."""
    escaped = re.sub(r"([\\`*\[\]<>|&$~#]|(?<!\w)_|_(?!\w))", r"\\\1", printable(text))
    return re.sub(r"(@|://|www\.)", lambda found: found[0][0] + "\u200b" + found[0][1:], escaped)


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *([markdown(cell) for cell in row] for row in rows)]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def text_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, *([printable(cell) for cell in row] for row in rows)]
    widths = [min(80, max(map(len, column))) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
