"""Arithmetic

These take numbers, money, and text that reads as a number. Results are exact. Money stays money, a number in the
mapping counts in major units, and two currencies do not mix.

A `field` that is added or subtracted counts in the unit that an earlier `money` step gave the value. For the items of a
list such as `lines[*].price` or `lines[0].price`, `field: quantity` is each item's own where the items have one;
`@.quantity` is always the record's, and so is a `field` that would be the value itself, such as `price` here.

An operand may also be a [nested value](values.md#nested-values), such as `{from: discount, default: 0}`.
"""

from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Any, Literal

from pydantic import Field, StrictInt

from hookmap.model.problem import ProblemError
from hookmap.model.values import ABSENT, Money, Value, is_blank
from hookmap.transforms.declare import (
    Context,
    Example,
    Operand,
    OperandReader,
    Prepared,
    Scope,
    Step,
    Trait,
    none_of_them,
    transform,
)
from hookmap.transforms.number import decimal_math
from hookmap.transforms.number.currency import check_one_currency, from_major, money_of
from hookmap.transforms.number.operand_names import names_a_percentage, says_basis_points, says_percent, words_of
from hookmap.transforms.number.parse import has_percent_sign, read_number
from hookmap.transforms.parameters import locale_for, looked_up_path
from hookmap.transforms.steps.arithmetic_operands import (
    Align,
    Aligner,
    Amount,
    Given,
    amount_of,
    calculate,
    compile_operand,
    meaningless,
    operand_step,
    product,
    quotient,
    sum_step,
)
from hookmap.transforms.steps.arithmetic_scaling import checking_cents, divisor_aligner, factor_aligner, scaling_step
from hookmap.transforms.steps.money import currency_reader
from hookmap.transforms.value_types import NUMERIC, Kind, describe, item_kinds, items_of

OperandPath = Annotated[str | None, Field(description="The path of the operand, in place of a number.")]
Unit = Annotated[
    Literal["minor", "major"] | None,
    Field(description="Whether `field` counts cents or dollars. By default, as an earlier `money` step says."),
]
_SCALES = Trait.BLANK_IS_NULL | Trait.CALCULATES | Trait.SAME_CURRENCY


def _usd(amount: str) -> Money:
    return Money(Decimal(amount), "USD", 2)


def _is_money(operand: Decimal | OperandReader) -> bool:
    return isinstance(operand, OperandReader) and item_kinds(operand.kinds) == Kind.MONEY


def _same_sort(kinds: Kind, parameters: Any) -> Kind:
    return (kinds & Kind.MONEY) | (Kind.NUMBER if kinds & (Kind.NUMBER | Kind.TEXT) else Kind(0))


def _may_be_by_a_percentage(parameters: Any) -> bool:
    """After any other field, a division by 100 may be meant to undo cents."""
    nested = parameters.factor if isinstance(parameters.factor, dict) else {}
    path = looked_up_path(nested.get("steps")) or nested.get("field") or nested.get("from") or parameters.field
    return not path or all(names_a_percentage(str(each)) for each in items_of(path))


def _with_operand(kinds: Kind, parameters: Any) -> Kind:
    is_constant = any(isinstance(given, Decimal) for _, given in parameters)
    return _same_sort(kinds, parameters) if is_constant else Kind.NUMBER | Kind.MONEY


@transform(
    "round",
    takes=NUMERIC,
    gives=_same_sort,
    traits=Trait.BLANK_IS_NULL | Trait.KEEPS_UNIT,
    examples=[
        Example(Decimal("3.14159"), {"decimals": 2}, gives=Decimal("3.14")),
        Example(Decimal("2.5"), gives=3),
        Example(Decimal("-2.5"), gives=-3),
        Example(1250, {"decimals": -2}, gives=1300),
        Example(_usd("21.5892"), {"decimals": 2}, gives=_usd("21.59")),
    ],
)
def round_(
    context: Context,
    *,
    decimals: Annotated[StrictInt, Field(ge=-100, le=100, description="Decimals to keep; -2 rounds to hundreds.")] = 0,
) -> Step:
    """Round to a number of decimals. Halves go away from zero."""

    def apply(value: Value, scope: Scope) -> Amount:
        number = read_number(value, locale=locale_for(value, context, scope))
        result = decimal_math.rounded(number, decimals)
        if isinstance(value, Money):
            return money_of(result, value.currency, value.exponent)
        return int(result) if decimals <= 0 else number if result == number else result

    return apply


@transform(
    "multiply",
    takes=NUMERIC,
    gives=_with_operand,
    traits=_SCALES,
    scale=lambda parameters: Fraction(parameters.factor) if isinstance(parameters.factor, Decimal) else None,
    may_apply_percentage=_may_be_by_a_percentage,
    examples=[
        Example(Decimal("0.5"), {"factor": 100}, gives=50),
        Example("19.99", {"field": "quantity"}, record={"quantity": 3}, gives=Decimal("59.97")),
        Example(_usd("19.99"), {"factor": Decimal("1.08")}, gives=_usd("21.5892")),
        Example(5, {"field": "quantity"}, fails="missing_operand"),
    ],
)
def multiply(
    context: Context,
    *,
    factor: Annotated[Given, Field(description="The number to multiply by.")] = None,
    field: OperandPath = None,
) -> Prepared:
    """Multiply by a number or by another field. Money keeps any fraction of a cent until `round`."""
    operand = compile_operand(context, "factor", factor, field)
    sides = [context.incoming == Kind.MONEY, _is_money(operand)]
    if all(sides):
        raise meaningless("Money cannot be multiplied by money.")
    step = scaling_step(product, context, operand, Kind.MONEY if any(sides) else None, factor_aligner(context, operand))
    return checking_cents(step, context) if factor == Decimal("0.01") else step


def _percentage(left: Amount, right: Amount) -> Amount:
    if isinstance(right, Money):
        raise _no_percentage()
    return product(left, decimal_math.shift(right, -2))


def _without_percent_sign(operand: Operand) -> Operand:
    if has_percent_sign(operand.value):
        return operand._replace(value=operand.value.rstrip().removesuffix("%"), is_rescaled=True, is_fraction=False)
    return operand


def _in_percent(path: str) -> Align:
    may_be_fraction = words_of(path)[-1] == "rate" and not says_percent(path)

    def align(value: Amount, percent: Amount, operand: Operand, scope: Scope) -> Amount:
        if isinstance(percent, Money):
            return percent
        if operand.is_fraction:
            return decimal_math.shift(percent, 2)
        is_as_sent = percent and operand.origin != "mapping" and not operand.is_rescaled
        if is_as_sent and says_basis_points(path):
            fix = f"write {{percentOf: {{from: {path}, steps: [{{divide: 100}}]}}}}"
            raise ProblemError("unit_needed", f"{path} counts in basis points, and not in percent.", fix=fix)
        if is_as_sent and may_be_fraction and -1 < percent < 1:
            as_fraction = decimal_math.tidy(decimal_math.shift(percent, 2))
            raise ProblemError(
                "unit_needed",
                f"Nothing says whether {path} means {percent}% or {as_fraction}%.",
                fix=f"use multiply for a fraction, or else {{percentOf: {{from: {path}, steps: [{{multiply: 1}}]}}}}",
            )
        return percent

    return align


def _no_percentage() -> ProblemError:
    return ProblemError(
        "wrong_type", "The percentage is money.", fix="start from the amount, and give percentOf the percentage"
    )


@transform(
    "percentOf",
    takes=NUMERIC,
    gives=_same_sort,
    traits=Trait.BLANK_IS_NULL | Trait.CALCULATES | Trait.SAME_CURRENCY,
    examples=[
        Example(_usd("100.00"), {"field": "percent_off"}, record={"percent_off": 25}, gives=_usd("25.00")),
        Example(_usd("49.00"), {"percent": Decimal("2.9")}, gives=_usd("1.421")),
        Example(80, {"field": "rate"}, record={"rate": "12.5%"}, gives=10),
        Example(80, {"percent": {"from": "discount", "default": 0}}, gives=0),
    ],
)
def percent_of(
    context: Context,
    *,
    percent: Annotated[Given, Field(description="The percentage: 25 for 25%.")] = None,
    field: OperandPath = None,
) -> Step:
    """Take a percentage of the value. Money keeps any fraction of a cent until `round`.

    A field that the source is known to send as a [fraction](values.md#percentages) is read as one.
    """
    operand = compile_operand(context, "percent", percent, field)
    if _is_money(operand):
        raise _no_percentage()
    if isinstance(operand, Decimal):
        return operand_step(_percentage, context, operand)
    read = operand.read
    operand = operand._replace(read=lambda scope: _without_percent_sign(read(scope)))
    return operand_step(_percentage, context, operand, _in_percent(operand.name))


@transform(
    "add",
    takes=NUMERIC,
    gives=_with_operand,
    traits=Trait.BLANK_IS_NULL | Trait.KEEPS_PERCENT | Trait.CALCULATES | Trait.SAME_CURRENCY,
    examples=[
        Example(Decimal("0.1"), {"amount": Decimal("0.2")}, gives=Decimal("0.3")),
        Example(_usd("49.00"), {"field": "tax"}, record={"tax": _usd("3.92")}, gives=_usd("52.92")),
        Example(
            _usd("49.00"), {"field": "tax"}, record={"tax": Money(Decimal(5), "JPY", 0)}, fails="currency_mismatch"
        ),
    ],
)
def add(
    context: Context,
    *,
    amount: Annotated[Given, Field(description="The number to add.")] = None,
    field: OperandPath = None,
    unit: Unit = None,
) -> Prepared:
    """Add a number or another field."""
    return sum_step(decimal_math.add, context, amount, field, unit)


@transform(
    "subtract",
    takes=NUMERIC,
    gives=_with_operand,
    traits=Trait.BLANK_IS_NULL | Trait.KEEPS_PERCENT | Trait.CALCULATES | Trait.SAME_CURRENCY,
    examples=[
        Example(10, {"amount": 3}, gives=7),
        Example(_usd("49.00"), {"amount": 5}, gives=_usd("44.00")),
        Example(_usd("49.00"), {"amount": {"from": "discount.amount_off", "default": 0}}, gives=_usd("49.00")),
    ],
)
def subtract(
    context: Context,
    *,
    amount: Annotated[Given, Field(description="The number to take away.")] = None,
    field: OperandPath = None,
    unit: Unit = None,
) -> Prepared:
    """Take away a number or another field."""
    return sum_step(decimal_math.subtract, context, amount, field, unit)


@transform(
    "atLeast",
    takes=NUMERIC,
    gives=_with_operand,
    traits=Trait.BLANK_IS_NULL | Trait.KEEPS_UNIT | Trait.CALCULATES,
    examples=[
        Example(_usd("-32.00"), {"amount": 0}, gives=_usd("0.00")),
        Example("7", {"amount": 1}, gives=7),
    ],
)
def at_least(
    context: Context,
    *,
    amount: Annotated[Given, Field(description="The lowest result.")] = None,
    field: OperandPath = None,
    unit: Unit = None,
) -> Prepared:
    """Raise the value to a number or another field, if it is below that."""
    return sum_step(lambda left, right: Decimal(max(left, right)), context, amount, field, unit)


@transform(
    "atMost",
    takes=NUMERIC,
    gives=_with_operand,
    traits=Trait.BLANK_IS_NULL | Trait.KEEPS_UNIT | Trait.CALCULATES,
    examples=[
        Example(_usd("80.00"), {"field": "total"}, record={"total": _usd("49.00")}, gives=_usd("49.00")),
        Example(7, {"amount": 10}, gives=7),
    ],
)
def at_most(
    context: Context,
    *,
    amount: Annotated[Given, Field(description="The highest result.")] = None,
    field: OperandPath = None,
    unit: Unit = None,
) -> Prepared:
    """Lower the value to a number or another field, if it is above that."""
    return sum_step(lambda left, right: Decimal(min(left, right)), context, amount, field, unit)


@transform(
    "divide",
    takes=NUMERIC,
    gives=_with_operand,
    traits=_SCALES,
    scale=lambda parameters: 1 / Fraction(parameters.divisor) if isinstance(parameters.divisor, Decimal) else None,
    examples=[
        Example(10, {"divisor": 4}, gives=Decimal("2.5")),
        Example(2, {"divisor": 3}, gives=Decimal("0.66666666666666666667")),
        Example(_usd("5.00"), {"field": "total"}, record={"total": _usd("20.00")}, gives=Decimal("0.25")),
        Example(1, {"field": "quantity"}, record={"quantity": 0}, fails="division_by_zero"),
    ],
)
def divide(
    context: Context,
    *,
    divisor: Annotated[Given, Field(description="The number to divide by.")] = None,
    field: OperandPath = None,
    unit: Annotated[
        Literal["minor", "major", "none"] | None,
        Field(description="Whether `field` counts cents or dollars, or is no money. Asked for where that matters."),
    ] = None,
) -> Prepared:
    """Divide by a number or by another field. Money over money is a plain number.

    A result that never ends is rounded to 20 decimals, or to 20 significant digits if it is below 1.
    """
    if divisor == 0:
        raise ProblemError("division_by_zero", "The divisor is zero.", fix="divide by another number")
    operand = compile_operand(context, "divisor", divisor, field)
    if unit in ("minor", "major"):
        step = operand_step(quotient, context, operand, Aligner(context, unit))
        return Prepared(step, without=Trait.SAME_CURRENCY)
    is_plain = isinstance(operand, Decimal) or not operand.kinds & Kind.MONEY
    align = None if unit or isinstance(operand, Decimal) else divisor_aligner(context, operand)
    gives = Kind.MONEY if is_plain and not align and context.incoming == Kind.MONEY else None
    prepared = scaling_step(quotient, context, operand, gives, align)
    return checking_cents(prepared, context) if divisor == 100 else prepared


@transform(
    "sum",
    takes=NUMERIC | Kind.LIST,
    gives=Kind.NUMBER | Kind.MONEY,
    whole_list=True,
    traits=Trait.KEEPS_UNIT | Trait.TOTALS,
    examples=[
        Example([1, "2.50", None], gives=Decimal("3.5")),
        Example([_usd("49.00"), _usd("0.99")], gives=_usd("49.99")),
        Example([], gives=0),
        Example([None, ""], gives=ABSENT),
    ],
)
def sum_(context: Context) -> Prepared:
    """Total a list, leaving out its nulls and blanks.

    A list with no items totals 0, in the record's currency if they would be money. Items of which none has a value give
    absent.
    """
    if not context.incoming & NUMERIC:
        message = f"sum takes numbers or money, and each item is {describe(context.incoming)}."
        raise ProblemError("wrong_type", message, fix="pick a number from each item with each, or use count")
    money = context.earlier.get("money")
    read_currency = currency_reader(money.currency if money else None, context)

    def zero(scope: Scope) -> Amount:
        code = read_currency(scope) if context.incoming == Kind.MONEY else None
        return from_major(0, code, context.dialect.exponents) if type(code) is str and code else 0

    def apply(value: Value, scope: Scope) -> Value:
        items = [item for item in items_of(value) if not is_blank(item)]
        if not items:
            return zero(scope) if value == [] and not scope.found_nothing() else none_of_them(scope)
        if not any(isinstance(item, Money) for item in items):
            check_one_currency(scope.currencies())
        total: Amount = 0
        for item in items:
            total = calculate(decimal_math.add, total, amount_of(item, locale_for(item, context, scope)))
        return total

    return Prepared(apply, Kind.MONEY if context.incoming == Kind.MONEY else None)
