"""Tables for a terminal and for a notebook."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from launchbench import _native

WIDEST_NAME = 70


@dataclass
class Printout:
    """The last column of the table is the one of any length."""

    headline: str
    table: Sequence[Sequence[str]]
    remarks: Sequence[str]

    def text(self) -> str:
        rows = [[_native.shorten(cell, WIDEST_NAME) for cell in row] for row in self.table]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  " + "  ".join([*map(str.rjust, row[:-1], widths), row[-1]]) for row in rows]
        return "\n".join(
            _native.shorten(line, 1000) for line in [self.headline, *lines, *self.remarks]
        )

    def html(self) -> str:
        def row(cells: Sequence[str], tag: str) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        rows = "".join(row(cells, "td" if i else "th") for i, cells in enumerate(self.table))
        remarks = "".join(f"<p>{escape(remark)}</p>" for remark in self.remarks)
        return f"<p><b>{escape(self.headline)}</b></p><table>{rows}</table>{remarks}"
