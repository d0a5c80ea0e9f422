"""Reading a number from a value. Text is read whole, by one convention, or not at all."""

import re
import unicodedata
from decimal import Decimal, InvalidOperation
from functools import cache

from hookmap.model.problem import ProblemError
from hookmap.model.values import Money, Value
from hookmap.transforms.limits import MAX_DIGITS, bounded_number, composed, number_too_large
from hookmap.transforms.locales import number_style
from hookmap.transforms.number.currency import is_currency_mark
from hookmap.transforms.value_types import shown

_LONGEST = 3 * MAX_DIGITS
_EVERYDAY = re.compile(r"-?[0-9]{1,30}(\.[0-9]{1,30})?").fullmatch
_MARKED = re.compile(r"([+-]?) ?([^\d\s+,.-]++\.?(?= )|[^\d\s+,.-]*+) ?(.*\d) ?(\D*)").fullmatch
_ACCOUNTING_MINUS = re.compile(r"\(([^()+-]+)\)|([^()+-]*\d)-( ?[^\d()+-]*)|([^()+-]*\d ?[^\d\s.,()+-]+)-").fullmatch
_ALIKE = str.maketrans(
    {"\u00a0": " ", "\u202f": " ", "\u2009": " ", "’": "'", "−": "-", "\u200e": None, "\u200f": None}
)
_GROUPS_BESIDE = {".": ", '", ",": ". '"}


def read_number(
    value: Value, *, locale: str | None = None, decimal: str | None = None, strip_currency: bool = False
) -> int | Decimal:
    """`decimal` wins over `locale`. Money gives its amount."""
    kind = type(value)
    if kind is int or kind is Decimal:
        number: int | Decimal = bounded_number(value)
        return number
    if kind is str:
        if (everyday := _EVERYDAY(value)) is not None:
            if everyday[1] is None:
                return int(value)
            if (decimal or (number_style(locale).decimal if locale else ".")) == ".":
                return Decimal(value)
        return _read_text(value, locale, decimal, strip_currency)
    if isinstance(value, Money):
        return bounded_number(value.amount)
    raise ProblemError("not_a_number", f"{shown(value)} is not a number.", fix="point `from` at a number")


def with_leading_minus(text: str) -> str:
    """Accounts write -30.00 as `(30.00)` or `30.00-`. The dash of `30,-` is no minus, and is left for the reader."""
    found = _ACCOUNTING_MINUS(text.strip()) if len(text) <= _LONGEST else None
    return "-" + "".join(filter(None, found.groups())).strip() if found else text


def split_currency(text: str) -> tuple[str, str | None]:
    """`-$5` gives `-5` and `$`."""
    if len(text) <= _LONGEST and (parts := _MARKED(_cleaned(text))):
        sign, before, digits, after = parts.groups()
        marks = [mark for mark in (before, after) if mark]
        # "Rs.500" is 500 rupees or half of one, so a point that touches letters is left for the reader to refuse.
        if marks and all(map(is_currency_mark, marks)) and not (before.isalpha() and digits[0] == "."):
            return sign + digits, marks[-1]
    return text, None


def mark_of(value: Value) -> str | None:
    """The currency's symbol or code that a text is written with."""
    is_marked = type(value) is str and not (value[:1].isdigit() and value[-1:].isdigit())
    return split_currency(value)[1] if is_marked else None


def _cleaned(text: str) -> str:
    text = text.strip()
    if text.isascii():
        return text
    return "".join(str(unicodedata.decimal(character, character)) for character in composed(text).translate(_ALIKE))


def _read_text(value: str, locale: str | None, decimal: str | None, strip_currency: bool) -> int | Decimal:
    text = value.strip()
    if len(text) > _LONGEST:
        if text.lstrip("+-").replace(".", "", 1).isdecimal():
            raise number_too_large()
        raise _not_a_number(value, locale, decimal)
    text, mark = split_currency(text) if strip_currency else (text, None)
    text = _cleaned(text)
    if decimal:
        number = _reading(text, decimal, _GROUPS_BESIDE[decimal], lakhs=decimal == ".")
    elif locale:
        style = number_style(locale)
        groups = (style.group + style.money_group).translate(_ALIKE)
        number = _reading(text, style.decimal, groups, lakhs=style.group_size == 2)
    else:
        number = _only_reading(text, marked=mark is not None)
    if number is None:
        raise _not_a_number(value, locale, decimal)
    return number


def _only_reading(text: str, *, marked: bool) -> int | Decimal | None:
    """No machine writes a currency's mark, so `1.299 €` is as unclear as `1,299`."""
    with_point = _reading(text, ".", _GROUPS_BESIDE["."], lakhs=True)
    if with_point is not None and "," not in text and not marked:
        return with_point
    with_comma = _reading(text, ",", _GROUPS_BESIDE[","], lakhs=False)
    if with_point is None or with_comma is None or with_point == with_comma:
        return with_comma if with_point is None else with_point
    raise ProblemError(
        "ambiguous_number",
        f"{shown(text)} could be {with_point} or {with_comma}.",
        fix='set `locale` on the source connection, or use toNumber with `decimal: "."` or `decimal: ","`',
    )


@cache
def _convention(decimal: str, groups: str, lakhs: bool) -> re.Pattern[str]:
    point, group = re.escape(decimal), f"[{re.escape(groups)}]"
    whole = rf"\d*|[1-9]\d{{0,2}}(?P<group>{group})\d{{3}}(?:(?P=group)\d{{3}})*"
    if lakhs:
        whole += r"|[1-9]\d?(?:,\d\d)+,\d{3}"
    return re.compile(
        rf"(?P<sign>[+-]?)(?={point}?\d)(?P<whole>{whole})(?:{point}(?P<fraction>\d+))?(?P<power>[eE][+-]?\d+)?"
    )


def _reading(text: str, decimal: str, groups: str, *, lakhs: bool) -> int | Decimal | None:
    parts = _convention(decimal, groups, lakhs).fullmatch(text)
    if parts is None:
        return None
    whole = parts["sign"] + "".join(filter(str.isdecimal, parts["whole"]))
    if not parts["fraction"] and not parts["power"]:
        return bounded_number(int(whole))
    try:
        return bounded_number(Decimal(f"{whole}.{parts['fraction'] or ''}{parts['power'] or ''}"))
    except InvalidOperation:
        raise number_too_large() from None


def _not_a_number(text: str, locale: str | None, decimal: str | None) -> ProblemError:
    convention = f' with "{decimal}" as the decimal mark' if decimal else f" as {locale} writes one" if locale else ""
    fixes = []
    if split_currency(text)[1] or with_leading_minus(text) != text:
        fixes.append("for a currency or an accounting minus, use toNumber with `stripCurrency: true`")
    if text.rstrip().endswith("%"):
        fixes.append("for the fraction of a percentage, use toNumber")
    if convention:
        fixes.append("if this field has another decimal mark, give toNumber its `decimal`")
    fix = "; ".join(fixes) or "if it stands for no value, use nullIf; else remove what is no part of it with replace"
    return ProblemError("not_a_number", f"{shown(text)} is not a number{convention}.", fix=fix)


def is_whole_number(value: object) -> bool:
    """As a number or as bare digits, which is how forms, XML and some senders give a count of cents."""
    return type(value) is int or (type(value) is str and value.strip().removeprefix("-").isdecimal())


def has_percent_sign(value: Value) -> bool:
    return type(value) is str and value.rstrip().endswith("%")
