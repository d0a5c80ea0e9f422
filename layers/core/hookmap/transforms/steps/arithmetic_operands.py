"""What the arithmetic steps share: reading an operand, bringing it to the value's unit, and calculating with money."""

from collections.abc import Callable
from decimal import Decimal

from hookmap.model.problem import ProblemError
from hookmap.model.values import ABSENT, Money, Value, is_blank
from hookmap.transforms.declare import Context, Operand, OperandReader, Prepared, Scope, Step
from hookmap.transforms.number import decimal_math
from hookmap.transforms.number.currency import (
    check_one_currency,
    check_same_currency,
    from_major,
    from_minor,
    has_no_cents,
    money_of,
)
from hookmap.transforms.number.operand_names import may_name_an_amount, names_no_money, says_minor_units
from hookmap.transforms.number.parse import is_whole_number, read_number
from hookmap.transforms.parameters import NestedValue, Number, locale_for, one_operand_needed, operand_of
from hookmap.transforms.steps.money import currency_reader
from hookmap.transforms.value_types import NUMERIC, Kind, shown

Amount = int | Decimal | Money
Calculation = Callable[[Amount, Amount], Amount]

Given = Number | NestedValue | None
Align = Callable[[Amount, Amount, Operand, Scope], Amount]
"""Gives the operand in the value's unit, from both as numbers and the operand as it was read."""

DIGITS_SHIFTED = {"toCents": 2, "toMicros": 6, "toMinorUnits": None}


def amount_of(value: Value, locale: str | None) -> Amount:
    number = read_number(value, locale=locale)
    return value if isinstance(value, Money) else number


def calculate(operation: decimal_math.Operation, left: Amount, right: Amount) -> Amount:
    money = None
    if isinstance(left, Money):
        money, left = left, left.amount
    if isinstance(right, Money):
        if money:
            check_same_currency(money.currency, right.currency)
        money, right = money or right, right.amount
    result = operation(left, right)
    return money_of(result, money.currency, money.exponent) if money else decimal_math.tidy(result)


def product(left: Amount, right: Amount) -> Amount:
    if isinstance(left, Money) and isinstance(right, Money):
        raise meaningless(f"{shown(left)} cannot be multiplied by money.")
    return calculate(decimal_math.multiply, left, right)


def quotient(left: Amount, right: Amount) -> Amount:
    if not isinstance(right, Money):
        return calculate(decimal_math.divide, left, right)
    if not isinstance(left, Money):
        raise meaningless(f"{shown(left)} is no money, and cannot be divided by money.")
    if left.currency != right.currency:
        raise ProblemError(
            "currency_mismatch",
            f"An amount in {left.currency} is no share of one in {right.currency}.",
            fix="for their exchange rate, put toNumber before this step, and write it as "
            "{divide: {divisor: {from: PATH, steps: [money, toNumber]}, unit: none}}",
        )
    return decimal_math.tidy(decimal_math.divide(left.amount, right.amount))


def meaningless(message: str) -> ProblemError:
    return ProblemError("wrong_type", message, fix="make one side a plain number or the other money, as you mean it")


def unit_needed(subject: str, fix: str) -> ProblemError:
    return ProblemError("unit_needed", f"Nothing says whether {subject} counts cents or whole units.", fix=fix)


def may_be_in_cents(context: Context, path: str) -> bool:
    return context.dialect.may_count_cents or says_minor_units(path)


def has_its_sent_unit(operand: Operand, path: str) -> bool:
    """A looked-up `price_cents` has, though steps have fetched it."""
    return operand.origin == "source" or (says_minor_units(path) and not operand.is_rescaled)


def check_plain_amounts(operand: Operand, path: str, scope: Scope) -> None:
    """That a plain number and its operand are in one currency, if either is known as an amount."""
    if own := scope.currencies(are_amounts=bool(operand.mark) or may_name_an_amount(path.rpartition(".")[2])):
        check_one_currency([*own, operand.mark or operand.currency])


class Aligner:
    """An `Align`. What is added to an amount is an amount too, so it has to be counted the same way."""

    def __init__(self, context: Context, unit: str | None, path: str = "") -> None:
        self._context, self._unit, self._path = context, unit, path
        self._money = money = context.earlier.get("money")
        self._counted_in = unit or (money and (money.unit or context.dialect.money_unit))
        self._read_currency = currency_reader(money.currency if money else None, context)
        self._scaled_by = next((name for name in reversed(list(context.earlier)) if name in DIGITS_SHIFTED), None)
        self._in_cents = may_be_in_cents(context, path)
        self._shows_currency = context.use() in ("amount", "money")

    def __call__(self, value: Amount, other: Amount, operand: Operand, scope: Scope) -> Amount:
        if operand.origin == "mapping" and not self._unit:
            return other
        if operand.is_percent_off and other and (isinstance(value, Money) or scope.currencies()):
            message = "The operand is a percentage, as its value_type says, and the value is an amount."
            raise ProblemError("wrong_type", message, fix="use percentOf for it, in a case that tests value_type")
        if isinstance(value, Money):
            return other if isinstance(other, Money) else self._as_money(other, value.currency, operand, scope)
        if not isinstance(other, Money) and (self._unit or (self._money and not self._scaled_by)):
            other = self._as_money(other, self._read_currency(scope), operand, scope)
        if isinstance(other, Money):
            operand = operand._replace(mark=other.currency)
        if self._in_cents:
            self._check_cents(value, other, operand, scope)
        if self._money and self._money.currency:
            check_one_currency([self._read_currency(scope), operand.mark or self._own_currency(operand, scope)])
        else:
            check_plain_amounts(operand, self._path, scope)
        if self._scaled_by and isinstance(other, Money):
            return decimal_math.shift(other.amount, DIGITS_SHIFTED[self._scaled_by] or other.exponent)
        return other

    @staticmethod
    def _own_currency(operand: Operand, scope: Scope) -> Value:
        """A currency that the two share is one that the money step has read already, or has overruled."""
        return operand.currency if operand.currency is not ABSENT and operand.currency != scope.currency() else ABSENT

    def _as_money(self, number: int | Decimal, code: Value, operand: Operand, scope: Scope) -> Money:
        if (own := self._own_currency(operand, scope)) is not ABSENT:
            code = own
        self._check_unit(number, code, operand)
        if operand.mark:
            check_one_currency([code, operand.mark])
        convert = from_minor if self._counted_in == "minor" and (self._unit or not operand.is_divided) else from_major
        return convert(number, code, self._context.dialect.exponents)

    def _check_unit(self, number: int | Decimal, code: Value, operand: Operand) -> None:
        if self._counted_in == "minor":
            in_doubt = type(number) is not int or operand.origin == "computed"
        else:
            may_be_cents = says_minor_units(self._path) or (self._in_cents and not self._counted_in)
            in_doubt = may_be_cents and type(number) is int
        is_settled = self._unit or operand.is_divided or has_no_cents(code, self._context.dialect.exponents)
        if number and in_doubt and not is_settled:
            fix = "give this step `unit: minor` for cents, or `unit: major`"
            if operand.origin == "computed":
                fix += ", beside its operand, as in {add: {amount: {from: PATH, steps: [...]}, unit: UNIT}}"
            raise unit_needed(f"the operand {shown(number)}", fix)

    def _check_cents(self, value: int | Decimal, other: Amount, operand: Operand, scope: Scope) -> None:
        """From a source that counts in cents, a bare whole number on either side must not meet major units."""
        context = self._context
        may_be_cents = context.scale == "as sent" and scope.may_count_cents()
        meets_major = context.scale == "major" or (self._shows_currency and is_whole_number(operand.value))
        if isinstance(other, Money):
            is_typed = type(value) is int and not context.earlier and not scope.machine_formatted()
            if value and other.exponent and (may_be_cents or is_typed):
                raise unit_needed(shown(value), "put money first, with `unit: minor` for cents or `unit: major`")
        elif (
            meets_major and has_its_sent_unit(operand, self._path) and not (may_be_cents or names_no_money(self._path))
        ):
            self._check_unit(other, operand.currency, operand)


def compile_operand(context: Context, parameter: str, given: Given, field: str | None) -> Decimal | OperandReader:
    if not isinstance(given, Decimal):
        return operand_of(context, parameter, given, field, NUMERIC)
    if field is not None:
        raise one_operand_needed()
    return given


def operand_step(
    calculation: Calculation, context: Context, operand: Decimal | OperandReader, align: Align | None = None
) -> Step:
    if isinstance(operand, Decimal):
        number = operand
        return lambda value, scope: calculation(amount_of(value, locale_for(value, context, scope)), number)
    read, path = operand.read, operand.name

    def apply(value: Value, scope: Scope) -> Amount:
        other = read(scope)
        if is_blank(other.value):
            raise ProblemError(
                "missing_operand",
                f"There is no value{f' at {path}' if path else ''} to calculate with.",
                fix=f"give the operand a default, as in {{from: {path or 'PATH'}, default: NUMBER}}",
            )
        left = amount_of(value, locale_for(value, context, scope))
        right = amount_of(other.value, None if other.machine_formatted else context.locale)
        return calculation(left, align(left, right, other, scope) if align else right)

    return apply


def sum_step(
    operation: decimal_math.Operation, context: Context, given: Given, field: str | None, unit: str | None
) -> Prepared:
    if unit and isinstance(given, Decimal):
        raise ProblemError("invalid_parameter", "`unit` is for a `field`.", fix="write the number in major units")
    operand = compile_operand(context, "amount", given, field)
    align = None if isinstance(operand, Decimal) else Aligner(context, unit, operand.name)
    step = operand_step(lambda left, right: calculate(operation, left, right), context, operand, align)
    return Prepared(step, Kind.MONEY if context.incoming == Kind.MONEY else None)
