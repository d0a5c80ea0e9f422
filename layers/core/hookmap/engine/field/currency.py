"""A field that shows one currency must not be given an amount in another, with nothing to tell them apart."""

from collections.abc import Collection, Sequence

from hookmap.engine.field.convert import Convert
from hookmap.engine.field.percent import is_a_percentage
from hookmap.engine.field.steps import Chain
from hookmap.engine.read import source_units
from hookmap.engine.read.compile_context import CompileContext
from hookmap.engine.read.location import CURRENCY_NAMES, Location
from hookmap.engine.read.scope import RecordScope
from hookmap.mapping.model import FieldMapping
from hookmap.model.meaning import MONEY
from hookmap.model.problem import Level, Problem, ProblemError
from hookmap.model.record import Record
from hookmap.model.schema import Field
from hookmap.model.values import Money, Value, is_blank
from hookmap.transforms.declare import KEEPS_CURRENCY, Effect, Trait
from hookmap.transforms.number.currency import currencies_of, from_major, has_no_cents, iso_exponents
from hookmap.transforms.number.operand_names import names_an_exchange_rate, words_of
from hookmap.transforms.number.parse import mark_of
from hookmap.transforms.value_types import items_of

_CONVERTED = frozenset({"base", "converted", "home", "settlement"})


def with_currency(convert: Convert, field: Field, chain: Chain) -> Convert:
    """Reports an amount in another currency than the field's, for `settle_currencies` to judge with the whole record.

    A field that can store the currency is given it instead.
    """
    symbol, effects = field.currency or "", chain.effects
    shown = currencies_of(symbol)
    keeps_percent = "rescaled" not in effects and not any(step.has(Trait.CALCULATES) for step in chain.steps)
    keeps_currency = "may_be_converted" not in effects

    def converted(value: Value, scope: RecordScope) -> Value:
        cell = convert(value, scope)
        if type(value) is list and value:
            value = value[0]
        if is_blank(cell) or type(cell) is Money:
            return cell
        if type(value) is not Money and cell:
            _refuse_cents(effects, scope)
        if cell and keeps_percent and is_a_percentage(scope):
            message = "The field holds an amount, and this is a percentage."
            raise ProblemError("wrong_type", message, fix="read an amount, or work one out with percentOf")
        if "exchanged" in scope.source.effects:
            old = value.currency if type(value) is Money else _source_currency(scope)
            if cell and len(shown) == 1 and shown == currencies_of(old or ""):
                raise _still_shown(symbol)
            return cell
        if type(value) is Money:
            currency: str | None = value.currency
        else:
            is_known = keeps_currency and "may_be_converted" not in scope.source.effects
            currency = _source_currency(scope) if is_known else None
        if currency is None or (shown and currency in shown):
            return cell
        possible = currencies_of(currency)
        if field.keeps_currency and len(possible) == 1:
            return from_major(cell, next(iter(possible)), scope.dialect.exponents)
        if cell and shown and possible and shown.isdisjoint(possible):
            message = f"The amount is in {currency}, and the field shows {symbol}."
            scope.report(_mismatch(message).at(value={"amount": cell, "currency": currency}))
        return cell

    return converted


def _refuse_cents(effects: frozenset[Effect], scope: RecordScope) -> None:
    keeps_scale, nested = "unit_given" not in effects, scope.source.effects
    if keeps_scale and scope.may_count_cents():
        raise ProblemError(
            "unit_needed",
            "The field holds an amount, and this comes from a whole number that may count cents.",
            fix="add the step {money: {unit: minor}} for cents, or {money: {unit: major}}. For any other unit, divide",
        )
    is_minor = "minor_units" in effects or (keeps_scale and "minor_units" in nested and "hundredth" not in nested)
    if is_minor and not has_no_cents(_source_currency(scope), scope.dialect.exponents):
        message = "The field holds an amount, and a step has made this a count of cents."
        raise ProblemError("wrong_type", message, fix="remove that step, or make the field a plain number")


def _mismatch(message: str, level: Level = "error") -> Problem:
    return Problem(
        "currency_mismatch",
        message,
        "map the currency to a field of its own, or make this field a plain number. If the amount is converted "
        "already, end its steps with toNumber and {money: {currency: CODE, unit: major}}",
        level,
    )


def _still_shown(symbol: str) -> ProblemError:
    return ProblemError(
        "currency_mismatch",
        f"An exchange rate has taken the amount out of the currency that the field shows, {symbol}.",
        fix="use a field for the new currency. If the rate leads to this one, end the steps with toNumber and "
        "{money: {currency: CODE, unit: major}}",
    )


def _source_currency(scope: RecordScope) -> str | None:
    """The code or the symbol that all the amounts behind a plain number share."""
    found = {_currency_at(location, scope) for location in scope.amount_locations() if not is_blank(location.value)}
    return found.pop() if len(found) == 1 else None


def _currency_at(location: Location, scope: RecordScope) -> str | None:
    if type(location.value) is Money:
        return location.value.currency
    if mark := mark_of(location.value):
        return mark
    if not location.is_computed and scope.dialect.meaning(location.names) in MONEY:
        read = source_units.interpret(location, scope.dialect, MONEY)
        return read.currency if type(read) is Money else None
    if type(code := location.currency()) is not str or not location.names:
        return None
    name = location.names[-1]
    # With no currency of its own, `base_amount` need not be in the one that stands beside it.
    is_converted = not _CONVERTED.isdisjoint(words_of(name)) and location.currency(only_its_own=True) != code
    if is_converted or names_an_exchange_rate(name):
        return None
    code = code.strip().upper()
    return code if code in iso_exponents() else None


def settle_currencies(record: Record, names: Collection[str]) -> None:
    """Fails a record for what `with_currency` reported of these fields, unless another field names the currency."""
    kept = []
    for problem in record.problems:
        if problem.code == "currency_mismatch" and problem.field in names and problem.field in record.fields:
            if _names_currency(record, names, problem.value["currency"]):
                continue
            record.failed = True
            del record.fields[problem.field]
        kept.append(problem)
    record.problems = kept


def _names_currency(record: Record, amounts: Collection[str], currency: str) -> bool:
    """As it is written, or as it was read before a step such as `lookup` reworded it."""
    spellings = {currency.upper(), *currencies_of(currency)}
    for name, cell in record.fields.items():
        if name not in amounts and not is_blank(cell):
            for item in items_of([cell, record.inputs.get(name, (None, None))[1]]):
                text = item.currency if type(item) is Money else item
                if type(text) is str and text.strip().upper() in spellings:
                    return True
    return False


def check_named_currency(field: Field, chain: Chain, others: Sequence[FieldMapping], context: CompileContext) -> None:
    """Only a warning, as any path of another field may turn out to hold the currency."""
    deciding = [step for step in chain.steps if not step.has(KEEPS_CURRENCY)]
    if not deciding or deciding[-1].transform.name != "money":
        return
    code, shown = dict(deciding[-1].parameters)["currency"].upper(), currencies_of(field.currency or "")
    is_written = any(
        str(other.value).upper() == code or any(path.endswith(CURRENCY_NAMES) for path in other.from_)
        for other in others
    )
    if shown and code in iso_exponents() and code not in shown and not is_written:
        context.add(_mismatch(f"The steps give an amount in {code}, and the field shows {field.currency}.", "warning"))
