"""Numbers as people write them: with a currency, a percent sign, or marks between the thousands."""

import re
import unicodedata
from contextlib import suppress
from functools import cache
from typing import NamedTuple

MARKS = (".", ",")
# By decimal mark, the mark between groups of digits, and the locales that have all its groupings.
_CONVENTIONS = {".": (",", ("en_US", "en_IN")), ",": (".", ("de_DE",))}
_CURRENCY_LOCALES = ("en_US", "cs_CZ", "da_DK", "hu_HU", "pl_PL", "sv_SE")
_GAPS = re.compile(r"[\s'\u2019]")
_MINUS = "-\u2212\u2013"
_UNIT = rf"[^\d\s.,()+{re.escape(_MINUS)}]{{1,4}}\.?"
_WRITTEN = re.compile(
    rf"(?P<signs>[+({re.escape(_MINUS)}]?\s*)(?P<before>{_UNIT})?\s*(?P<more>[({re.escape(_MINUS)}]?)"
    r"(?P<digits>[.,]?[0-9]([0-9.,\s'\u2019]{0,60}[0-9])?([eE][-+]?[0-9]{1,3})?)"
    rf"\s*(?P<after>{_UNIT})?(?P<last>[)-]?)"
)


class Number(NamedTuple):
    value: float  # as it is written, so that 12% is 12
    unit: str


def looks_like_number(text: str) -> bool:
    """Also with a unit that is not known, or with its marks out of place."""
    found = _WRITTEN.fullmatch(text)
    return bool(found and not (found["before"] and not _is_unit(found["before"])))


def read_number(text: str, mark: str) -> Number | None:
    """By this decimal mark."""
    found = _WRITTEN.fullmatch(text)
    if not found or (found["before"] and found["after"]):
        return None
    unit, signs = (
        found["before"] or found["after"] or "",
        found["signs"].strip() + found["more"] + found["last"],
    )
    if (unit and not _is_unit(unit)) or signs not in ("", "+", "()", *_MINUS):
        return None
    value = _read_digits(found["digits"], mark)
    return None if value is None else Number(value if signs in ("", "+") else -value, unit)


def _read_digits(digits: str, mark: str) -> float | None:
    group, locales = _CONVENTIONS[mark]
    digits = _GAPS.sub(group, digits)
    if group not in digits:  # This is the usual case, and takes a tenth of Babel's time.
        with suppress(ValueError):
            return float(digits.replace(mark, "."))
    from babel.numbers import parse_decimal  # noqa: PLC0415 (slow to import, and seldom needed)

    for locale in locales:
        with suppress(ValueError, ArithmeticError):
            return float(parse_decimal(digits, locale, strict=True))
    return None


@cache
def _is_unit(text: str) -> bool:
    return text == "%" or unicodedata.category(text[-1]) == "Sc" or text in _currencies()


@cache
def _currencies() -> frozenset[str]:
    """Their codes, and the signs that are letters."""
    from babel import Locale  # noqa: PLC0415

    signs = (
        sign for name in _CURRENCY_LOCALES for sign in Locale.parse(name).currency_symbols.values()
    )
    return frozenset([*Locale("en").currencies, *(sign for sign in signs if len(sign) > 1)])
