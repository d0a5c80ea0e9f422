"""What multiplying and dividing do to money: it may stay money, become a ratio, or change its currency."""

from decimal import Decimal

from hookmap.model.problem import ProblemError
from hookmap.model.values import Money, Value
from hookmap.transforms.declare import Context, Operand, OperandReader, Prepared, Scope, Trait
from hookmap.transforms.number.currency import has_no_cents, iso_exponents
from hookmap.transforms.number.operand_names import (
    may_name_an_amount,
    names_a_count,
    names_a_percentage,
    names_an_amount,
    names_an_exchange_rate,
    names_no_money,
    says_minor_units,
)
from hookmap.transforms.number.parse import is_whole_number
from hookmap.transforms.steps.arithmetic_operands import (
    Align,
    Aligner,
    Amount,
    Calculation,
    check_plain_amounts,
    has_its_sent_unit,
    may_be_in_cents,
    operand_step,
)
from hookmap.transforms.value_types import Kind

_COUNTS = frozenset({2, 3, 4, 12, 24, 30, 52, 60, 365, 1200})
"""Halves, and parts of a year, a day or an hour. Any other number but a power of ten may be an exchange rate."""


def scaling_step(
    calculation: Calculation,
    context: Context,
    operand: Decimal | OperandReader,
    gives: Kind | None,
    align: Align | None = None,
) -> Prepared:
    if isinstance(operand, Decimal):
        is_same = operand.normalize().as_tuple().digits == (1,) or operand in _COUNTS
    elif names_an_exchange_rate(operand.name):
        step = operand_step(calculation, context, operand, _exchanging(context, operand.name))
        return Prepared(step, gives, without=Trait.SAME_CURRENCY)
    else:
        is_same = any(named(operand.name) for named in (names_a_count, names_an_amount, names_a_percentage))
    step = operand_step(calculation, context, operand, align)

    def noting(value: Value, scope: Scope) -> Value:
        if type(value) is not Money:
            scope.note("may_be_converted")
        return step(value, scope)

    needs_note = not is_same and context.use() in (None, "money") and context.incoming != Kind.MONEY
    return Prepared(noting if needs_note else step, gives, without=Trait.NONE if is_same else Trait.SAME_CURRENCY)


def checking_cents(prepared: Prepared, context: Context) -> Prepared:
    """For a step that takes a hundredth, which turns a source's minor units into major ones only in some currencies."""
    is_first = context.scale == "as sent" and context.earlier.keys().isdisjoint({"multiply", "percentOf"})
    if context.dialect.money_unit != "minor" or not is_first or context.use() == "fraction":
        return prepared
    exponents = {**iso_exponents(), **context.dialect.exponents}
    shows_currency = context.use() in ("amount", "money")

    def apply(value: Value, scope: Scope) -> Value:
        for code in scope.currencies(are_amounts=shows_currency) if value and is_whole_number(value) else ():
            if (decimals := exponents.get(code.upper(), 2)) != 2:
                message = f"An amount in {code.upper()} has {decimals} decimals, so a hundredth of it is not its value."
                raise ProblemError("money_divided", message, fix="use {money: {unit: minor}} in place of this step")
        return prepared.step(value, scope)

    return prepared._replace(step=apply)


def _exchanging(context: Context, path: str) -> Align:
    writes_currency = context.use() in (None, "money")

    def align(value: Amount, rate: Amount, operand: Operand, scope: Scope) -> Amount:
        if rate == 1:
            return rate
        if writes_currency and isinstance(value, Money):
            raise ProblemError(
                "currency_mismatch",
                f"After the exchange rate {path}, the amount would still be written in {value.currency}.",
                fix="follow this step with toNumber, and then {money: {currency: CODE, unit: major}} for the new one",
            )
        scope.note("exchanged")
        return rate

    return align


def factor_aligner(context: Context, factor: Decimal | OperandReader) -> Align | None:
    """A count times a price is in the price's currency, and in cents if that is."""
    if isinstance(factor, Decimal) or names_no_money(factor.name):
        return None
    if not (may_name_an_amount(factor.name) or says_minor_units(factor.name)):
        return None
    in_cents = may_be_in_cents(context, factor.name)

    def align(value: Amount, other: Amount, operand: Operand, scope: Scope) -> Amount:
        if not has_its_sent_unit(operand, factor.name):
            return other
        if (
            in_cents
            and is_whole_number(operand.value)
            and not has_no_cents(operand.currency, context.dialect.exponents)
        ):
            scope.note("priced")
        is_plain = not (isinstance(value, Money) or isinstance(other, Money))
        if is_plain and type(operand.currency) is str:
            scope.count_in(operand)
        return other

    return align


def divisor_aligner(context: Context, divisor: OperandReader) -> Align | None:
    """For a divisor with no `unit`. Money over a count is money and over an amount a ratio, and either is a number.

    So the step goes on only where both readings give the same cell, or the field settles which is meant.
    """
    money, path = context.earlier.get("money"), divisor.name
    counts_cents = ((money and money.unit) or context.dialect.money_unit) != "major"
    if not path or names_no_money(path) or divisor.kinds == Kind.MONEY:
        return None
    use = context.use()
    if not (context.incoming & Kind.MONEY or (money and counts_cents)):
        return _as_ratio(context, path) if use == "fraction" and not money else None
    if use in ("amount", "money"):
        return None
    if use in ("number", "fraction") and not counts_cents:
        return _as_ratio(context, path)
    doubt = ProblemError(
        "unit_needed",
        f"Nothing says whether the divisor {path} is an amount, which gives a ratio, or a count, which leaves money.",
        fix="give this step `unit: minor` or `unit: major` for an amount in cents or whole units, or `unit: none`",
    )
    may_be_money = divisor.kinds & Kind.MONEY and (context.dialect.money_unit == "minor" or not money)
    if (money or context.incoming == Kind.MONEY) and not may_be_money:
        raise doubt

    def align(value: Amount, other: Amount, operand: Operand, scope: Scope) -> Amount:
        if isinstance(value, Money) and not isinstance(other, Money) and operand.origin != "mapping":
            raise ProblemError.of(doubt.problem)
        if use == "fraction" and not isinstance(value, Money):
            check_plain_amounts(operand, path, scope)
        return other

    return align


def _as_ratio(context: Context, path: str) -> Align:
    """A share is of an amount in its own currency. In a plain number, the ratio of two is their exchange rate."""
    as_money, is_share = Aligner(context, "major"), context.use() == "fraction"

    def align(value: Amount, other: Amount, operand: Operand, scope: Scope) -> Amount:
        if isinstance(value, Money):
            return as_money(value, other, operand if is_share else Operand(operand.value, origin=operand.origin), scope)
        if is_share:
            check_plain_amounts(operand, path, scope)
        return other

    return align
