"""Conversion

Text is read as a number by the step's `decimal`, else by the source connection's `locale`. With neither, text that has
one possible reading gets it, `1.299` has a decimal point, and the rest fails as `ambiguous_number`.
"""

from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import Field, StrictBool

from hookmap.model.jsontext import dumps
from hookmap.model.problem import Problem
from hookmap.model.values import ABSENT, Money, Value, is_blank, plain
from hookmap.transforms.declare import Context, Example, Scope, Step, Trait, transform
from hookmap.transforms.limits import bounded_text, number_too_large
from hookmap.transforms.number import decimal_math
from hookmap.transforms.number.parse import has_percent_sign, read_number, with_leading_minus
from hookmap.transforms.parameters import locale_for
from hookmap.transforms.text.to_text import as_text, read_boolean
from hookmap.transforms.value_types import NUMERIC, Kind, shown

_CONVERTED = {"string": Kind.TEXT, "number": Kind.NUMBER, "integer": Kind.NUMBER, "boolean": Kind.BOOLEAN}


@transform(
    "toNumber",
    takes=NUMERIC,
    gives=Kind.NUMBER,
    traits=Trait.BLANK_IS_NULL | Trait.KEEPS_UNIT,
    examples=[
        Example("42.5", gives=Decimal("42.5")),
        Example("$1,299.99", {"stripCurrency": True}, gives=Decimal("1299.99")),
        Example("18,40 €", {"stripCurrency": True}, gives=Decimal("18.40")),
        Example("42.9", {"truncate": True}, gives=42),
        Example("1.299,99", gives=Decimal("1299.99")),
        Example("18,40", gives=Decimal("18.40")),
        Example("3,104,200", gives=3104200),
        Example("1.299", gives=Decimal("1.299")),
        Example("1,299", fails="ambiguous_number"),
        Example("1,299", {"decimal": "."}, gives=1299),
        Example("1.299", connection={"locale": "de-DE"}, gives=1299),
        Example("2.318,40", connection={"locale": "en-US"}, fails="not_a_number"),
        Example("($30.00)", {"stripCurrency": True}, gives=Decimal("-30.00")),
        Example("30.00-", {"stripCurrency": True}, gives=Decimal("-30.00")),
        Example("12.5%", gives=Decimal("0.125")),
        Example("12 apples", fails="not_a_number"),
        Example(Money(Decimal("49.00"), "USD", 2), gives=Decimal("49.00")),
    ],
)
def to_number(
    context: Context,
    *,
    strip_currency: Annotated[
        StrictBool, Field(description="Drop a currency symbol or code at either end, and read (5) and 5- as -5.")
    ] = False,
    truncate: Annotated[StrictBool, Field(description="Drop the decimals, toward zero.")] = False,
    decimal: Annotated[Literal[".", ","] | None, Field(description="The decimal mark of this text.")] = None,
) -> Step:
    """Read the whole text as a number, or fail. A percentage gives its fraction, and money its major units."""

    def apply(value: Value, scope: Scope) -> int | Decimal:
        locale = locale_for(value, context, scope)
        if has_percent_sign(value):
            percent = read_number(value.rstrip().removesuffix("%"), locale=locale, decimal=decimal)
            number = decimal_math.tidy(decimal_math.shift(percent, -2))
        else:
            signed = with_leading_minus(value) if strip_currency and type(value) is str else value
            number = read_number(signed, locale=locale, decimal=decimal, strip_currency=strip_currency)
        return int(number) if truncate else number

    return apply


@transform(
    "toString",
    takes=Kind.ANY & ~Kind.LIST,
    gives=Kind.TEXT,
    traits=Trait.KEEPS_PERCENT | Trait.KEEPS_DIGITS,
    examples=[
        Example(42, gives="42"),
        Example(False, gives="false"),
        Example(Money(Decimal("49.00"), "USD", 2), gives="$49.00"),
        Example(Money(Decimal("2318.40"), "EUR", 2), connection={"locale": "de-DE"}, gives="2.318,40\u00a0€"),
        Example({"size": "S"}, gives='{"size":"S"}'),
    ],
)
def to_string(context: Context) -> Step:
    """Write a value as text: money by the connection's `locale` (else en-US), dates in ISO 8601, objects as JSON."""

    def apply(value: Value, scope: Scope) -> str:
        if not isinstance(value, dict):
            return as_text(value, context.locale)
        try:
            return bounded_text(dumps(plain(value)).decode())
        except ValueError:  # Python formats no integer of thousands of digits.
            raise number_too_large() from None

    return apply


@transform(
    "toBoolean",
    takes=Kind.TEXT | Kind.NUMBER | Kind.BOOLEAN,
    gives=Kind.BOOLEAN,
    traits=Trait.BLANK_IS_NULL,
    examples=[
        Example("Yes", gives=True),
        Example("OFF", gives=False),
        Example(0, gives=False),
        Example("maybe", fails="not_a_boolean"),
    ],
)
def to_boolean() -> Step:
    """Read true, yes, y, on and 1 as true, and false, no, n, off and 0 as false, in any case."""
    return lambda value, scope: read_boolean(value)


def _converted_kinds(kinds: Kind, parameters: Any) -> Kind:
    if parameters.to == "array":
        return Kind.LIST
    return (kinds & Kind.LIST) | (_CONVERTED[parameters.to] if kinds & ~Kind.LIST else Kind(0))


@transform(
    "convert",
    takes=Kind.ANY,
    gives=_converted_kinds,
    whole_list=True,
    traits=Trait.KEEPS_UNIT,
    examples=[
        Example(Decimal("1299.99"), {"to": "integer"}, gives=1299, warns="truncated"),
        Example(["1", "2.5"], {"to": "number"}, gives=[1, Decimal("2.5")]),
        Example(42, {"to": "string"}, gives="42"),
        Example("on", {"to": "boolean"}, gives=True),
        Example("red", {"to": "array"}, gives=["red"]),
    ],
)
def convert(
    context: Context,
    *,
    to: Annotated[Literal["string", "number", "integer", "boolean", "array"], Field(description="The type to give.")],
) -> Step:
    """Convert a value, or each item of a list. `array` wraps a single value, and makes blank text an empty list."""
    if to == "array":
        return lambda value, scope: value if isinstance(value, list) else [] if is_blank(value) else [value]
    number = to_number(context)

    def integer(value: Value, scope: Scope) -> int:
        found = number(value, scope)
        if (whole := int(found)) != found:
            message = f"{shown(value)} lost its decimals, and became {whole}."
            scope.report(Problem("truncated", message, "put round first to get the nearest integer", "warning"))
        return whole

    one = {"string": to_string(context), "number": number, "integer": integer, "boolean": to_boolean()}[to]

    def apply(value: Value, scope: Scope) -> Value:
        if isinstance(value, list):
            return [apply(item, scope) for item in value]
        if to != "string" and type(value) is str and not value.strip():
            return None
        return value if value is None or value is ABSENT else one(value, scope)

    return apply
