"""Users' text, made to stay text in CSV, XML, Markdown and LaTeX."""

import csv
import io
import re
from collections.abc import Iterable

_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_LATEX = {char: "\\" + char for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "\n": " ",
}
# XML has no way to write most control characters, and reads a bare line end in an attribute as a space.
_XML = dict.fromkeys([*range(32), 0xFFFE, 0xFFFF], " ") | str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\t": "&#9;", "\n": "&#10;", "\r": "&#13;"}
)


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """CSV in which text that a spreadsheet would run as a formula has a leading apostrophe."""
    out = io.StringIO()
    csv.writer(out).writerows(
        ["'" + cell if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row] for row in rows
    )
    return out.getvalue()


def from_csv(cell: str) -> str:
    """Undoes the apostrophe of `csv_text`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def xml(text: object) -> str:
    """For an element's content, or an attribute in double quotes."""
    return str(text).translate(_XML)


def markdown(text: str) -> str:
    """On one line, so that it also fits a table's cell."""
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(text.split()))


def latex(text: str) -> str:
    """For running text or a table's cell."""
    return "".join(_LATEX.get(char, char) for char in text)
