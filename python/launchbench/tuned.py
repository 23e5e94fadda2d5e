"""What `tune` found."""

import json
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

Row = dict[str, Any]
"""A configuration, as results.json has it: its `name`, `axes`, `median_ns` and so on."""


def _with_axes_by_name(row: Row) -> Row:
    return row | {"axes": {axis["name"]: axis["value"] for axis in row["axes"]}}


@dataclass(frozen=True)
class Problem:
    """One size, or whatever else changes the right output."""

    values: dict[str, Any]
    ranking: list[Row]
    """The fastest first."""
    best: dict[str, Any] | None
    """The winner as in best.json, with its `block`, `defines` and `tied`. None if all failed."""


@dataclass(frozen=True, repr=False)
class Tuning:
    text: str
    """All that the command would print."""
    problems: list[Problem]
    unmeasured: list[Row]
    """The configurations that failed or were skipped, each with its `outcome` and `note`."""
    header: str
    """The text of best.h. It is empty if nothing won."""

    @classmethod
    def read(cls, folder: Path, text: str) -> "Tuning":
        results = json.loads((folder / "results.json").read_text(encoding="utf-8"))
        rows = {row["name"]: _with_axes_by_name(row) for row in results["summaries"]}
        problems = results["tuning"]["problems"]
        winners: list[dict[str, Any] | None] = [None] * len(problems)
        header = ""
        if (folder / "best.json").exists():
            stored = json.loads((folder / "best.json").read_text(encoding="utf-8"))
            winners = [each["best"] for each in stored["problems"]]
        if (folder / "best.h").exists():
            header = (folder / "best.h").read_text(encoding="utf-8")
        ranked = []
        for each, best in zip(problems, winners, strict=True):
            # The stored ranking ends with the configurations that have no time.
            ranking = [rows[name] for name in each["ranking"] if name in rows]
            ranked.append(Problem(each["problem"], ranking, best))
        return cls(text, ranked, list(map(_with_axes_by_name, results["unmeasured"])), header)

    def _only_problem(self) -> Problem:
        if len(self.problems) != 1:
            raise ValueError(f"there are {len(self.problems)} problems; pick one of .problems")
        return self.problems[0]

    @property
    def ranking(self) -> list[Row]:
        return self._only_problem().ranking

    @property
    def best(self) -> dict[str, Any] | None:
        return self._only_problem().best

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return f"<pre>{escape(self.text)}</pre>"
