"""An id that is typed as text may be a string or an integer."""

import re


def spelt_as(text: str) -> list[str | int]:
    return [text, int(text)] if re.fullmatch(r"0|-?[1-9][0-9]{0,255}", text) else [text]
