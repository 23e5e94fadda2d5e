"""Reads from a case's name and note what older and foreign files do not state in fields.

That covers launchbench 0.1.0, Google Benchmark, and CSV, whose other cells a spreadsheet may have
rewritten. No other module takes a name or a note apart.
"""

import re

AxisValue = int | float | str

# What every GPU timer was taken to resolve before the tick was measured.
OLD_TICK_NS = 32.0
_NEVER_RAN = ("no usable GPU: ", "the run was interrupted")


def axis_value(text: str) -> AxisValue:
    if re.fullmatch(r"-?\d{1,19}", text, re.ASCII):
        return int(text)
    if re.fullmatch(r"-?\d{1,19}\.\d{1,19}", text, re.ASCII):
        return float(text)
    return text


def axes_in(name: str, family: str) -> dict[str, AxisValue]:
    """Unnamed parts become arg1, arg2 and so on."""
    axes: dict[str, AxisValue] = {}
    for part in name.removeprefix(family).split("/"):
        axis, colon, value = part.partition(":")
        if not part or axis == "timer":
            continue
        if colon:
            axes[axis] = axis_value(value)
        else:
            axes[f"arg{len(axes) + 1}"] = axis_value(part)
    return axes


def family_in(name: str) -> str:
    """Everything before the first axis."""
    return re.split(r"/[^/]*:", name)[0]


def google_family_in(name: str) -> str:
    return name.split("/")[0]


def timer_in(name: str) -> str:
    return "".join(name.split("/timer:")[1:]) or "host"


def with_sorted_axes(name: str) -> str:
    """The same for two names that differ only in the order of their named axes."""
    parts = name.split("/")
    named = [part for part in parts if re.match(r"\w+:(?!:)", part)]
    return "/".join([*(part for part in parts if part not in named), *sorted(named)])


def without_axis(name: str, axis: str) -> str:
    return "/".join(part for part in name.split("/") if not part.startswith(f"{axis}:"))


def with_last_axis(name: str, axis: str, value: str) -> str:
    """The timer stays at the end."""
    start, mark, timer = name.partition("/timer:")
    return f"{start}/{axis}:{value}{mark}{timer}"


def warnings_in(note: str) -> dict[str, str]:
    """Each warning's advice, by its name."""
    matches = (re.fullmatch(r"\[(\w+)\] (.*)", part) for part in note.split(" | "))
    return {match[1]: match[2] for match in matches if match}


def never_in(note: str) -> set[str]:
    """The metrics whose value is "never"."""
    return set(re.findall(r"(\w{1,200}): never\b", note))


def never_ran(note: str) -> bool:
    """Whether a skipped case was left out because the run could not go on."""
    return note.startswith(_NEVER_RAN)
