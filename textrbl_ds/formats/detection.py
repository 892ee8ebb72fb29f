"""The table of formats, and which of them a file is.

A format is a module. If its files are JSON, XML or tables, it has `claims(document)` and `read(documents)`. If they
are plain lines, it has `fits(lines)`, which flags those that it can read whole, `LINE`, which describes one, and
`read_lines(lines)`. It may have both kinds, and `write(labels, path)`.
"""

import reprlib
from collections.abc import Iterator, Sequence
from functools import cache
from importlib import import_module
from types import ModuleType

from textrbl_ds.errors import InputError, one_of
from textrbl_ds.formats.parsing.document import JSON_SUFFIXES, Document
from textrbl_ds.formats.parsing.lines import Lines
from textrbl_ds.formats.parsing.resemblance import resembled
from textrbl_ds.formats.parsing.thousands import grouped_thousands

FORMATS = {
    "records": "records",
    "icdar-image": "icdar_image",
    "icdar-video": "icdar_video",
    "icdar-2003": "icdar_2003",
    "mlt": "mlt",
    "polygons": "polygons",
    "ctw1500": "ctw1500",
    "total-text": "total_text",
    "td500": "td500",
    "bovtext": "bovtext",
    "roadtext": "roadtext",
    "scalabel": "scalabel",
    "mot": "mot",
    "mot-0": "mot_from_zero",
    "coco": "coco",
    "mmocr": "mmocr",
    "yolo": "yolo",
    "yolo-obb": "yolo_obb",
    "voc": "voc",
    "cvat": "cvat",
    "labelme": "labelme",
    "label-studio": "label_studio",
    "paddleocr": "paddleocr",
    "easyocr": "easyocr",
    "doctr": "doctr",
}
_NEVER_LINES = (*JSON_SUFFIXES, ".xml", ".parquet")
_TABLES = (".csv", ".tsv")
_TEXTS = (".txt", ".gt")
_LINES = (*_TEXTS, *_TABLES)
_SURELY_PLACES = 6  # numbers at the start of a line, before any format has a score or an angle
_WORDED_LINES = ("paddleocr", "total-text")  # the formats whose lines are not runs of numbers

Files = Sequence[Document] | Lines  # of one format


@cache
def module_of(name: str) -> ModuleType:
    """That of a format."""
    return import_module(f"textrbl_ds.formats.{FORMATS[one_of('format', name, FORMATS)]}")


@cache
def having(function: str) -> dict[str, ModuleType]:
    """The formats whose modules have this function."""
    return {name: module_of(name) for name in FORMATS if hasattr(module_of(name), function)}


def _choose(source: str, names: Sequence[str], problem: str) -> InputError:
    flags = " or ".join(f"--from {name}" for name in names)
    return InputError(f"{source}: {problem}. Pass {flags}, as in `textrbl convert FILE out.json --from {names[0]}`.")


def _appearance(document: Document) -> str:
    if document.root:
        return f"it is XML with the root <{document.root}>"
    if document.head:
        return f"it is JSON with the keys {', '.join(map(reprlib.repr, list(document.head)[:6]))}"
    if document.suffix in JSON_SUFFIXES:
        return f"it holds {reprlib.repr(document.value)[:80]}"
    if document.suffix not in _LINES:
        return f"none ends in {document.suffix!r}"
    return f"it begins with {document.text.lstrip()[:60].splitlines()[0]!r}" if document.text.strip() else "it is empty"


def _unknown(document: Document) -> InputError:
    records = "Records need video_id, frame and bbox (or x, y, width, height)"
    if document.suffix in _TABLES:
        return document.error(f"no header row was found: {_appearance(document)}. {records}; or pass --from FORMAT.")
    return document.error(
        f"this is not a label file of a known format: {_appearance(document)}. {records}. If it is meant to be another"
        f" format, --from FORMAT reads it so or says why not ({', '.join(FORMATS)})."
    )


def _claimant(document: Document, likely: str | None = None) -> str | None:
    """`likely` is the format of the file before it in a folder, which saves asking every other."""
    if likely and likely != "records" and module_of(likely).claims(document):
        return likely
    # A dataset's own labels are read in every command, and need no other format's module.
    if document.suffix in (".parquet", *_TABLES):
        return "records" if module_of("records").claims(document) else None
    names = [name for name, module in having("claims").items() if name != "records" and module.claims(document)]
    if len(names) > 1:
        raise _choose(document.name, names, f"it could be {' or '.join(names)}")
    # Records come last, since other formats use some of their keys.
    return names[0] if names else "records" if module_of("records").claims(document) else None


def _by_claimant(documents: Sequence[Document]) -> tuple[dict[str, list[Document]], list[Document]]:
    """Those that a format claims, by format; and the rest."""
    claimed, rest, name = dict[str, list[Document]](), list[Document](), None
    for document in documents:
        name = _claimant(document, name)
        (claimed.setdefault(name, []) if name else rest).append(document)
    return claimed, rest


def _misfit(lines: Lines, name: str, detected: bool) -> InputError:
    row = int(module_of(name).fits(lines).argmin())
    problem = f"expected {module_of(name).LINE}, but found {lines.text[row].strip()[:70]!r}."
    if detected:
        problem = (
            f"the file looks like {name}, so {problem} Correct the line, or name another format with --from FORMAT."
        )
    return lines.error(row, problem)


def _line_format(lines: Lines) -> str:
    """The one format that these lines look like, and that every one of them fits."""
    if not len(lines) and lines.documents[0].suffix in _TABLES:
        raise _unknown(lines.documents[0])
    if not len(lines):
        return "td500" if lines.documents[0].suffix == ".gt" else "icdar-image"
    shares = {name: module_of(name).fits(lines).mean() for name in resembled(lines)}
    shares = shares or {name: share for name in _WORDED_LINES if (share := module_of(name).fits(lines).mean())}
    if len(whole := [name for name in shares if shares[name] == 1]) == 1:
        in_pixels = not whole[0].startswith("yolo")
        if in_pixels and (cell := grouped_thousands(lines.numbers.table(_SURELY_PLACES), lines.numbers.cell)):
            problem = f"a number may be thousands or a fraction. Write it with digits alone, or pass --from {whole[0]}."
            raise lines.error(cell[0], problem)
        return whole[0]
    if shares and not whole:
        raise _misfit(lines, max(shares, key=shares.__getitem__), detected=True)
    if whole := whole or [name for name, module in having("fits").items() if module.fits(lines).all()]:
        raise _choose(lines.source, whole, f"its lines could be {' or '.join(whole)}, but nothing in them says so")
    raise _unknown(lines.documents[lines.file[0]])


def _as_lines(documents: Sequence[Document]) -> Iterator[tuple[str, Files]]:
    """A folder's text files are judged together, so that one with few or odd lines is read as the others are."""
    try:
        lines = Lines(documents)
        yield _line_format(lines), lines
    except InputError:
        # A table with a header, or what a program printed, is rare enough to be looked for second.
        claimed, rest = _by_claimant(documents)
        if not claimed:
            raise
        yield from claimed.items()
        if rest:
            yield _line_format(lines := Lines(rest)), lines


def detected(documents: Sequence[Document]) -> list[tuple[str, Files]]:
    """The files by their formats.

    Raises:
        InputError: If a file fits none or several. It says what the file looks like, and which `--from` settles it.
    """
    claimed, rest = _by_claimant([document for document in documents if document.suffix not in _TEXTS])
    lined: dict[str, list[Document]] = {}
    for document in (*(document for document in documents if document.suffix in _TEXTS), *rest):
        if document.suffix not in _LINES:
            raise _unknown(document)
        lined.setdefault(document.suffix, []).append(document)
    return [*claimed.items(), *(part for group in lined.values() for part in _as_lines(group))]


def declared(documents: Sequence[Document], name: str) -> list[tuple[str, Files]]:
    """Like `detected`, where the user has named the format."""
    module, claimed, rest = module_of(name), dict[str, list[Document]](), list[Document]()
    for document in documents:
        if hasattr(module, "claims") and module.claims(document):
            claimed.setdefault(name, []).append(document)
        elif document.suffix in JSON_SUFFIXES and not document.value:  # no text, in any format
            claimed.setdefault("records", []).append(document)
        else:
            rest.append(document)
    found: list[tuple[str, Files]] = list(claimed.items())
    for document in rest:
        if document.suffix in _NEVER_LINES or not hasattr(module, "fits"):
            other = _claimant(document)
            looks = f"it looks like {other}. Pass --from {other}" if other else _appearance(document)
            raise document.error(f"this is not a file of the format {name}: {looks}.")
    if rest:
        if len(lines := Lines(rest)) and not module.fits(lines).all():
            raise _misfit(lines, name, detected=False)
        found.append((name, lines))
    return found
