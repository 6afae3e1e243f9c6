"""The merged cells of an .ods sheet, which the workbook reader does not give."""

import zipfile
from pathlib import Path
from xml.parsers import expat

Merge = tuple[tuple[int, int], tuple[int, int]]  # the first and the last cell, as row and column
_TABLE = "urn:oasis:names:tc:opendocument:xmlns:table:1.0 "


def merged_cells(file: Path, sheet: str) -> list[Merge]:
    """Those that span several rows. A workbook of another format has none."""
    merged: list[Merge] = []
    is_wanted, row, next_row, column = False, 0, 0, 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal is_wanted, row, next_row, column
        tag = tag.removeprefix(_TABLE)
        if tag == "table":
            is_wanted, next_row = attributes.get(f"{_TABLE}name") == sheet, 0
        elif tag == "table-row":
            row, column = next_row, 0
            next_row += int(attributes.get(f"{_TABLE}number-rows-repeated", 1))
        elif is_wanted and tag in ("table-cell", "covered-table-cell"):
            if (n_rows := int(attributes.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
                merged.append(((row, column), (row + n_rows - 1, column)))
            column += int(attributes.get(f"{_TABLE}number-columns-repeated", 1))

    if zipfile.is_zipfile(file) and (content := zipfile.Path(file, "content.xml")).exists():
        parser = expat.ParserCreate(namespace_separator=" ")
        parser.StartElementHandler = start
        try:
            with content.open("rb") as xml:
                parser.ParseFile(xml)
        except expat.ExpatError as error:
            raise ValueError(f"the file is not a workbook that can be read: {error}") from None
    return merged
