"""Applies what a source knows of its own fields: 4900 is 49.00 USD, and 1750000000 is an instant."""

from datetime import datetime, time, timedelta
from decimal import Decimal

from hookmap.engine.read.location import Location
from hookmap.model.event import EXPANDED, Dialect
from hookmap.model.meaning import MACHINE_NUMBERS, MONEY, TIMES, Meaning
from hookmap.model.problem import ProblemError
from hookmap.model.values import ABSENT, CALENDAR_DAY, EPOCH, Value
from hookmap.paths.comparison import NumberText
from hookmap.transforms.number.currency import from_minor
from hookmap.transforms.number.parse import read_number
from hookmap.transforms.text.html_to_text import plain_text
from hookmap.transforms.value_types import Kind, shown

KINDS: dict[Meaning | None, Kind] = {
    None: Kind.ANY,
    **dict.fromkeys(MONEY, Kind.MONEY),
    **dict.fromkeys(TIMES, Kind.INSTANT),
    **dict.fromkeys(MACHINE_NUMBERS, Kind.TEXT | Kind.NUMBER),
    **dict.fromkeys((Meaning.ESCAPED_TEXT, Meaning.HTML, Meaning.MARKDOWN), Kind.TEXT),
}

ALWAYS = MONEY | TIMES | {Meaning.ESCAPED_TEXT}
WITH_PLAIN_TEXT = ALWAYS | {Meaning.HTML, Meaning.MARKDOWN}
TO_COMPARE = ALWAYS | MACHINE_NUMBERS
"""Only for a path's filter to look at: no step takes the `NumberText` that this gives."""

_FOREIGN = (Meaning.FOREIGN_MINOR_UNITS, Meaning.FOREIGN_DECIMAL_MINOR_UNITS)
_WHOLE = (Meaning.MINOR_UNITS, Meaning.FOREIGN_MINOR_UNITS)
_SECOND = timedelta(seconds=1)
_NO_MEANINGS = Dialect().meaning


def has_meanings(dialect: Dialect) -> bool:
    return dialect.meaning is not _NO_MEANINGS


def interpret(
    location: Location, dialect: Dialect, applied: frozenset[Meaning], last_currency: Value = ABSENT
) -> Value:
    """The location's value with the `applied` meanings worked in, at any depth. The body itself is left as it is."""

    def walk(value: Value, names: tuple[str, ...], parents: tuple[Value, ...]) -> Value:
        if type(value) is dict:
            parents += (value,)
            return value.get(EXPANDED) or {name: walk(item, (*names, name), parents) for name, item in value.items()}
        if type(value) is list:
            return [walk(item, names, parents) for item in value]
        if type(value) not in (int, Decimal, str) or (meaning := dialect.meaning(names)) not in applied:
            return value
        if meaning in MONEY:
            if meaning in _WHOLE:
                _check_whole(value)
            return money(value, _currency(Location(value, names, parents), meaning, last_currency), dialect)
        if meaning in TIMES:
            moment = instant(value, 1000 if meaning is Meaning.EPOCH_MILLISECONDS else 1_000_000)
            is_day = meaning is Meaning.EPOCH_DAY and type(moment) is datetime and moment.time() == time()
            return moment.replace(tzinfo=CALENDAR_DAY) if is_day else moment
        if type(value) is not str:
            return value
        if meaning in MACHINE_NUMBERS:
            return NumberText(value)
        if meaning is Meaning.ESCAPED_TEXT:
            return value.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
        return plain_text(value, "html" if meaning is Meaning.HTML else "markdown")

    if location.is_computed or not has_meanings(dialect):
        return location.value
    return walk(location.value, location.names, location.parents)


def _currency(location: Location, meaning: Meaning | None, last_currency: Value) -> Value:
    code = location.currency(only_its_own=meaning in _FOREIGN)
    if code is not ABSENT:
        return code
    listed_under = (name for name in reversed(location.names) if len(name) == 3)
    return next(listed_under, ABSENT) if meaning in _FOREIGN else last_currency


def _check_whole(amount: int | Decimal | str) -> None:
    """Even "49" is refused: an export gives that for 49.00, and the API never quotes an amount."""
    if type(amount) is not int and str(amount).strip():
        raise ProblemError(
            "not_minor_units",
            f"{shown(amount)} is not how the source's API sends an amount, which is as an integer of minor units.",
            fix="give 49.00 as 4900 with no quotes, or read an export through a webhook connection and a money step",
            value=amount,
        )


def usual_instant(seconds: Value) -> datetime | None:
    return EPOCH + _SECOND * seconds if type(seconds) is int and 0 <= seconds < 10**11 else None


def instant(count: int | Decimal | str, microseconds_each: int) -> Value:
    if isinstance(count, str) and not count.replace(".", "", 1).isdecimal():
        return count  # Already formatted as a date, or blank.
    try:
        number = count if type(count) is int else read_number(count, decimal=".")
        return EPOCH + timedelta(0, 0, int(number * microseconds_each))
    except OverflowError:
        raise ProblemError(
            "not_a_date",
            "The timestamp lies outside the years 1 to 9999.",
            fix="correct it in the source, or map another field",
            value=count,
        ) from None


def money(amount: int | Decimal | str, currency: Value, dialect: Dialect) -> Value:
    if isinstance(amount, str) and not amount.strip():
        return amount
    number = amount if type(amount) is int else read_number(amount, decimal=".")
    if type(currency) is str:
        try:
            return from_minor(number, currency, dialect.exponents)
        except ProblemError as error:
            error.problem = error.problem.at(value={"amount": amount, "currency": currency})
            raise
    if number == 0:
        return 0  # A new Stripe customer has a balance and no currency yet, and nothing is nothing in any of them.
    raise ProblemError(
        "unknown_currency",
        "The amount is in minor units, and the event names no currency beside or above it.",
        fix="map an amount whose object has a currency",
        value=amount,
    )
