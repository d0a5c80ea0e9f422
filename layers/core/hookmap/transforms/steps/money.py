"""Money

The number of decimals comes from the currency as the source counts it: ISO 4217, with the source's own exceptions.
"""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import Field

from hookmap.model.problem import Problem, ProblemError
from hookmap.model.values import ABSENT, Money, Value
from hookmap.transforms.declare import Context, Example, Prepared, Scope, Step, Trait, transform
from hookmap.transforms.number import decimal_math
from hookmap.transforms.number.currency import check_same_currency, exponent_of, from_major, from_minor, mark_fits
from hookmap.transforms.number.parse import mark_of, read_number
from hookmap.transforms.parameters import locale_for
from hookmap.transforms.value_types import NUMERIC, Kind, shown

Currency = Annotated[
    str | None,
    Field(
        description="A code such as `USD`, or the path of one. "
        "By default the `currency` or `currency_code` beside the value, else above it."
    ),
]
_THREE_LETTERS = re.compile("[A-Za-z]{3}").fullmatch


def currency_reader(currency: str | None, context: Context) -> Callable[[Scope], Value]:
    if currency is None:
        return lambda scope: scope.currency()
    if _THREE_LETTERS(currency):
        try:
            exponent_of(currency, context.dialect.exponents)
        except ProblemError:
            if currency.isupper():  # Else a short path, such as `ccy`.
                raise
        else:
            return lambda scope: currency
    read = context.operand(currency).read

    def read_code(scope: Scope) -> Value:
        if (operand := read(scope)).is_unsent:
            raise ProblemError(
                "unknown_currency",
                f"The event holds only the property that changed, and the currency is another: {currency}.",
                fix="give the source's connection a token, so that hookmap fetches it; then replay. Or map the amount "
                "and the currency as two plain fields",
            )
        return operand.value

    return read_code


def _read_amount(value: Value, code: Value, context: Context, scope: Scope) -> tuple[int | Decimal, bool]:
    """The number, and whether it was written with the currency's mark."""
    if mark := mark_of(value):
        exponent_of(code, context.dialect.exponents)
        if not mark_fits(mark, name := code.strip().upper(), context.locale):
            check_same_currency(mark, name)
    marked = mark is not None
    return read_number(value, locale=locale_for(value, context, scope), strip_currency=marked), marked


@transform(
    "money",
    takes=NUMERIC,
    gives=Kind.MONEY,
    traits=Trait.BLANK_IS_NULL | Trait.SAME_CURRENCY,
    examples=[
        Example(4900, {"unit": "minor"}, record={"currency": "usd"}, gives=Money(Decimal("49.00"), "USD", 2)),
        Example(7300, {"currency": "JPY", "unit": "minor"}, gives=Money(Decimal(7300), "JPY", 0)),
        Example(7300, {"currency": "KWD", "unit": "minor"}, gives=Money(Decimal("7.300"), "KWD", 3)),
        Example(
            "18,40 €",
            {"currency": "shop.money", "unit": "major"},
            record={"shop": {"money": "EUR"}},
            gives=Money(Decimal("18.40"), "EUR", 2),
        ),
        Example("$5", {"currency": "EUR", "unit": "major"}, fails="currency_mismatch"),
        Example(5, {"unit": "major"}, record={"currency": "XAU"}, fails="unknown_currency"),
        Example(4900, {"currency": "USD"}, fails="unit_needed"),
    ],
)
def money(
    context: Context,
    *,
    currency: Currency = None,
    unit: Annotated[
        Literal["minor", "major"] | None,
        Field(description="Whether the amount counts cents or dollars. Stripe's and Shopify's are known."),
    ] = None,
) -> Prepared:
    """Give an amount its currency. A value that is money already stays as it is, and must be in any currency named."""
    counted_in = unit or context.dialect.money_unit
    if counted_in is None and context.incoming != Kind.MONEY:
        raise _unit_needed("This source does not say whether an amount of 4900 is 49.00 or 4,900.")
    read_currency, exponents = currency_reader(currency, context), context.dialect.exponents

    # In a bare number, no currency is written.
    is_label = currency is None and context.use() not in ("number", "fraction", "amount")

    def apply(value: Value, scope: Scope) -> Money:
        if isinstance(value, Money):
            named = read_currency(scope) if currency else None
            if type(named) is str and (name := named.strip().upper()) not in ("", value.currency):
                raise ProblemError(
                    "currency_mismatch",
                    f"The amount is in {value.currency} already, and the step names {shown(name)}.",
                    fix="if earlier steps have converted it, put toNumber before this step and give it `unit: major`",
                )
            return value
        code = read_currency(scope)
        amount, marked = _read_amount(value, code, context, scope)
        if currency:
            scope.note("exchanged", holds=False)
        elif is_label and amount and not marked:
            scope.check_currency_holds(code)
        if counted_in == "major":
            return from_major(amount, code, exponents)
        # A source that counts in cents also carries amounts that people typed, such as "19.99" in metadata.
        if counted_in is None or marked or (unit is None and type(amount) is not int):
            raise _unit_needed(f"{shown(value)} does not look like a count of minor units.")
        return from_minor(amount, code, exponents)

    return Prepared(apply, without=Trait.SAME_CURRENCY if currency else Trait.NONE)


def _unit_needed(message: str) -> ProblemError:
    return ProblemError("unit_needed", message, fix="give money `unit: minor` for cents, or `unit: major`")


def _refuse_minor_units(value: Value, scope: Scope) -> None:
    if value and scope.may_count_cents(by_name_only=True):
        message = "The value's name says that it counts minor units already."
        raise ProblemError("unit_needed", message, fix="remove this step, or put money first with the value's `unit`")


@transform(
    "toMinorUnits",
    takes=NUMERIC,
    gives=Kind.NUMBER,
    traits=Trait.BLANK_IS_NULL,
    examples=[
        Example(Money(Decimal("49.00"), "USD", 2), gives=4900),
        Example(Decimal("7.3"), {"currency": "KWD"}, gives=7300),
        Example("7300", record={"currency": "jpy"}, gives=7300),
        Example(Decimal("0.125"), {"currency": "USD"}, gives=13, warns="rounded"),
    ],
)
def to_minor_units(context: Context, *, currency: Currency = None) -> Step:
    """Give an amount as a whole number of its currency's smallest unit. Money gives back the source's integer."""
    read_currency, exponents = currency_reader(currency, context), context.dialect.exponents

    def apply(value: Value, scope: Scope) -> int:
        if isinstance(value, Money):
            if currency and (code := read_currency(scope)) is not ABSENT:
                exponent_of(code, exponents)
                check_same_currency(value.currency, code.strip().upper())
            minor = decimal_math.shift(value.amount, value.exponent)
        else:
            _refuse_minor_units(value, scope)
            code = read_currency(scope)
            if currency is None and mark_of(value) is None:
                scope.check_currency_holds(code)
            minor = decimal_math.shift(_read_amount(value, code, context, scope)[0], exponent_of(code, exponents))
        whole = int(decimal_math.rounded(minor, 0))
        if whole != minor:
            message = f"{shown(value)} is no whole number of minor units, and was rounded to {whole}."
            scope.report(Problem("rounded", message, "put round first, to say that this is meant", "warning"))
        return whole

    return apply


def _scaled(context: Context, digits: int) -> Step:
    return lambda value, scope: int(
        decimal_math.rounded(
            decimal_math.shift(read_number(value, locale=locale_for(value, context, scope)), digits), 0
        )
    )


@transform(
    "toCents",
    takes=NUMERIC,
    gives=Kind.NUMBER,
    traits=Trait.BLANK_IS_NULL,
    examples=[
        Example(Decimal("19.99"), gives=1999),
        Example("1.005", gives=101),
        Example(Money(Decimal(7300), "JPY", 0), gives=730000),
    ],
)
def to_cents(context: Context) -> Step:
    """Multiply by 100 and round, whatever the currency. `toMinorUnits` follows the currency."""
    return _scaled(context, 2)


@transform(
    "toMicros",
    takes=NUMERIC,
    gives=Kind.NUMBER,
    traits=Trait.BLANK_IS_NULL,
    examples=[Example(Decimal("19.99"), gives=19990000)],
)
def to_micros(context: Context) -> Step:
    """Multiply by 1,000,000 and round, whatever the currency."""
    return _scaled(context, 6)
