"""Numbers as people write them: with a currency, a percent sign, or marks between the thousands."""

import re
import unicodedata
from contextlib import suppress
from functools import cache
from typing import NamedTuple

MARKS = (".", ",")
# By decimal mark, the mark between groups of digits, and the locales that have all its groupings.
_CONVENTIONS = {".": (",", ("en_US", "en_IN")), ",": (".", ("de_DE",))}
_CURRENCY_LOCALES = ("en_US", "cs_CZ", "da_DK", "en_PK", "hu_HU", "ms_MY", "pl_PL", "sv_SE")
_OTHER_SIGNS = ("%", "Fr", "円", "元")  # which those locales do not list
_GAPS = re.compile(r"[\s'\u2019]")
# Marks of direction, a spreadsheet's ways to keep text, and the dash that stands for no cents.
_NOISE = re.compile(r"""[\u200e\u200f]|^'|^="|"$|(?<=\d)[.,][-\u2013]""")
_MINUS = "-\u2212\u2013"
_UNIT = rf"[^\d\s.,()+{re.escape(_MINUS)}]{{1,4}}\.?"
_SIGN = rf"\s*([()+{re.escape(_MINUS)}]?)\s*"
_DIGITS = r"[.,]?[0-9](?:[0-9.,\s'\u2019]{0,60}[0-9])?(?:[eE][-+]?[0-9]{1,3})?"
_WRITTEN = re.compile(f"{_SIGN}({_UNIT})?{_SIGN}({_DIGITS})?{_SIGN}({_UNIT})?{_SIGN}")
_LONGEST = 80  # characters
_MEASURE = re.compile(
    r"[-+]?\d+([\s,.'\u2019]\d{2,3})*([.,]\d+)?(\s?([kcm]?[gms]|min|h|°[CF]?)|\s[^\W\d]{1,5})?"
)


class Number(NamedTuple):
    value: float  # as it is written, so that 12% is 12
    unit: str


def looks_like_number(text: str) -> bool:
    """A number with a unit of measure, or with its marks out of place, counts too."""
    return bool(_MEASURE.fullmatch(text) or any(read_number(text, mark) for mark in MARKS))


def read_number(text: str, mark: str) -> Number | None:
    """`mark` is the decimal mark."""
    tidy = " ".join(_NOISE.sub("", text).split())
    if len(tidy) > _LONGEST or not (found := _WRITTEN.fullmatch(tidy)):
        return None
    parts = found.groups("")
    signs, digits, units = "".join(parts[::2]), parts[3], [u.rstrip(".") for u in parts[1::4] if u]
    if signs not in ("", "+", "()", *_MINUS) or not all(map(_is_unit, units)):
        return None
    if not digits:  # In accounts, "$ -" is nought.
        return Number(0.0, units[0]) if units and signs == "-" else None
    value = _read_digits(digits, mark)
    if value is None:
        return None
    return Number(value if signs in ("", "+") else -value, units[0] if units else "")


def _read_digits(digits: str, mark: str) -> float | None:
    group, locales = _CONVENTIONS[mark]
    digits = _GAPS.sub(group, digits)
    if group not in digits:  # Most numbers have no groups, and `float` is ten times faster.
        with suppress(ValueError):
            return float(digits.replace(mark, "."))
    from babel.numbers import parse_decimal  # noqa: PLC0415 (slow to import, and seldom needed)

    for locale in locales:
        with suppress(ValueError, ArithmeticError):
            return float(parse_decimal(digits, locale, strict=True))
    return None


@cache
def _is_unit(text: str) -> bool:
    if text in _OTHER_SIGNS or unicodedata.category(text[-1]) == "Sc":
        return True
    return len(text) > 1 and text in _currencies()


@cache
def _currencies() -> frozenset[str]:
    """The currencies' codes, and their signs that are letters."""
    from babel import Locale  # noqa: PLC0415

    signs = (
        sign for name in _CURRENCY_LOCALES for sign in Locale.parse(name).currency_symbols.values()
    )
    return frozenset([*Locale("en").currencies, *(sign.rstrip(".") for sign in signs)])
