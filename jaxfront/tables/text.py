"""The rows of a CSV or TSV file."""

import csv
import io
from collections import Counter
from itertools import islice
from pathlib import Path

from jaxfront.tables.cells import clean
from jaxfront.tables.header import HEAD_ROWS, Rows

# On a tie the earlier wins: commas also stand inside the names and numbers of the other kinds.
_SEPARATORS = "\t;|,"


def text_rows(path: Path, encoding: str | None) -> tuple[Rows, str]:
    """The file's rows, and the separator between their cells."""
    try:
        text = path.read_text(encoding=encoding or "utf-8").removeprefix("\ufeff")
        if "\0" in text:
            raise UnicodeError("null character")
    except (UnicodeError, LookupError) as error:
        raise ValueError(
            f"{path.name} is not text in the encoding {encoding or 'UTF-8'}. Save it as 'CSV UTF-8', or name "
            "its encoding with encoding= (--encoding): cp1252 for Excel's plain CSV on Windows, utf-16 for "
            "its 'Unicode Text'."
        ) from error
    head = list(islice(filter(str.strip, io.StringIO(text)), HEAD_ROWS))
    rows: Rows = {}
    line = 1
    try:
        separator = max(_SEPARATORS, key=lambda separator: _even_rows(head, separator))
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
        for cells in reader:
            cleaned = [clean(cell) for cell in cells]
            if any(cleaned):
                rows[line] = cleaned
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"{path.name}, row {line}: {error}. Look for a quotation mark that is not closed, or that has "
            "more text after it."
        ) from error
    return rows, separator


def _even_rows(lines: list[str], separator: str) -> int:
    """How many rows the separator splits into the same number of cells, two or more."""
    widths = Counter(len(row) for row in csv.reader(lines, delimiter=separator, skipinitialspace=True))
    return max((count for width, count in widths.items() if width > 1), default=0)
