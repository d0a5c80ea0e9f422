"""A percent field stores 25% as 0.25, and a source that counts in percent sends 25."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import takewhile
from math import prod

from hookmap.engine.field.convert import Convert, number_of
from hookmap.engine.field.steps import since_lookup
from hookmap.engine.read.compile_context import Setting
from hookmap.engine.read.location import Location
from hookmap.engine.read.scope import NOTHING, RecordScope
from hookmap.mapping.steps import ResolvedStep
from hookmap.model.meaning import Meaning
from hookmap.model.problem import ProblemError
from hookmap.model.values import Money, Value, is_blank
from hookmap.paths import compile_path
from hookmap.transforms.declare import Trait
from hookmap.transforms.number import decimal_math
from hookmap.transforms.number.operand_names import names_a_percentage, says_basis_points, says_percent
from hookmap.transforms.number.parse import has_percent_sign


def percent_test(
    steps: Sequence[ResolvedStep], setting: Setting
) -> Callable[[RecordScope, Callable[[], bool] | None], bool]:
    """Whether the steps' result counts in percent. The test takes the `in_percent` of a nested source, if it is one."""
    steps = since_lookup(steps, Trait.TAKES_FROM_LIST)
    picks = [step for step in steps if step.has(Trait.PICKS_FROM_INPUT | Trait.PICKS_FROM_REFERENCE)]
    after_picks = list(takewhile(lambda step: step not in picks, reversed(steps)))
    keeps_percent = _keeps_percent(after_picks)

    def counts_percent(scope: RecordScope, nested: Callable[[], bool] | None) -> bool:
        if not keeps_percent:
            return False
        if nested and not picks:
            return nested()
        locations = [location for location in scope.source_locations() if not is_blank(location.value)]
        for step in picks:
            path = compile_path(dict(step.parameters)["path"])
            if step.has(Trait.PICKS_FROM_REFERENCE):
                locations = [Location(None, scope.record.names, ())]
            locations = [Location(None, location.names + (path.pattern or path.tail), ()) for location in locations]
        if len(picks) == 1 and picks[0].has(Trait.PICKS_FROM_INPUT):
            locations = list(scope.source.picked or locations)  # These have what stands beside them too.
        return bool(locations) and all(_is_percent(location, setting) for location in locations)

    return counts_percent


def as_fraction(convert: Convert, steps: Sequence[ResolvedStep], setting: Setting) -> Convert:
    """A number that is not known to count in percent is taken to be the fraction already, if it looks like one."""
    counts_percent = percent_test(steps, setting)
    steps = since_lookup(steps)
    keeps = Trait.KEEPS_PERCENT | Trait.KEEPS_DIGITS
    rescaling = [step.transform.scale(step.parameters) for step in steps if not step.has(keeps)]
    is_as_sent = all(factor == -1 for factor in rescaling)
    scale = None if None in rescaling else prod(factor or 1 for factor in rescaling)
    is_fraction_already = 1 in rescaling
    calculates = any(step.has(Trait.CALCULATES) for step in steps)
    in_hundreds = prod(step.transform.scale(step.parameters) or 1 for step in steps) == 100

    def converted(value: Value, scope: RecordScope) -> Value:
        if type(value) is list and len(value) == 1:
            value = value[0]
        if type(value) is Money:
            message = "The field holds a percentage, and this is money."
            raise ProblemError("wrong_type", message, fix="divide it by the amount that it is a share of")
        if has_percent_sign(value):
            value = value.rstrip().removesuffix("%")
        elif is_blank(value) or type(value) is list:
            return convert(value, scope)
        elif not counts_percent(scope, scope.source.in_percent):
            fraction = convert(value, scope)
            if in_hundreds and fraction:
                message = "The field holds 25% as 0.25, and the steps multiply by 100."
                raise ProblemError("unit_needed", message, fix="remove that step")
            if scale and fraction and not is_fraction_already:
                _refuse_if_named_otherwise(abs(Fraction(scale)), scope, is_as_sent=is_as_sent)
            if is_as_sent and fraction:
                _refuse_if_in_doubt(fraction, scope, is_calculated=calculates)
            return fraction
        return convert(decimal_math.tidy(decimal_math.shift(number_of(value, scope, setting), -2)), scope)

    return converted


def _refuse_if_named_otherwise(scale: Fraction, scope: RecordScope, *, is_as_sent: bool) -> None:
    """Half of `commission_pct` still counts in percent, and a hundredth of `fee_bps` does too."""
    if scope.source is NOTHING or "rescaled" in scope.source.effects:
        return
    for location in scope.amount_locations():
        name = location.names[-1] if location.names and not has_percent_sign(location.value) else ""
        if says_basis_points(name) and scale > Fraction(1, 10_000):
            message = "The field holds 2.5% as 0.025, and this counts in basis points."
            raise ProblemError("unit_needed", message, fix="divide it by 10000")
        is_fraction = scope.dialect.meaning(location.names) is Meaning.FRACTION
        if says_percent(name) and scale > Fraction(1, 100) and not (is_as_sent or is_fraction):
            message = f"The field holds 25% as 0.25, and {name} may count in percent."
            raise ProblemError("unit_needed", message, fix="add {divide: 100}, or {multiply: 1} if it is a fraction")


def _refuse_if_in_doubt(number: int | Decimal, scope: RecordScope, *, is_calculated: bool) -> None:
    """1.2 may well be 120% of a target, but is no tax rate of 120%. Under `fee_percent`, even 0.5 may be 0.5%."""

    def is_in_doubt(location: Location) -> bool:
        name = location.names[-1] if location.names else ""
        if has_percent_sign(location.value):
            return False
        limit = 1 if names_a_percentage(name) else 2
        is_likely_percent = says_percent(name) or not -limit < number < limit
        return is_likely_percent and scope.dialect.meaning(location.names) is not Meaning.FRACTION

    source = scope.source
    if source is NOTHING or "rescaled" in source.effects or (source.is_constant and not is_calculated):
        return
    if any(map(is_in_doubt, scope.amount_locations() or [Location(None, (), ())])):
        raise ProblemError(
            "unit_needed",
            f"The field would show {number} as {decimal_math.tidy(decimal_math.shift(number, 2))}%.",
            fix=f"add the step {{divide: 100}} if it means {number}%, or {{multiply: 1}} if it is a fraction",
        )


def _keeps_percent(steps: Sequence[ResolvedStep]) -> bool:
    """Steps that divide by 100 have made the fraction themselves."""
    scale = Fraction(1)
    for step in steps:
        if (factor := step.transform.scale(step.parameters)) is not None:
            scale *= factor
        elif not step.has(Trait.KEEPS_PERCENT):
            return False
    return abs(scale) > Fraction(1, 100)


def _is_percent(location: Location, setting: Setting) -> bool:
    meaning = setting.dialect.meaning(location.names)
    if meaning is not Meaning.PERCENT_OR_AMOUNT:
        return meaning is Meaning.PERCENT
    value_type = location.nearby(["value_type"])
    if len(location.names) == 1 and value_type not in ("percentage", "fixed_amount"):
        return False  # At the top of a body, it may be a metafield's value and no discount's.
    if value_type != "percentage":
        raise ProblemError(
            "wrong_type",
            "The field holds a percentage, and no value_type beside this value says that it is one.",
            fix="pick the percentages in the path, as in discount_applications[?@.value_type == 'percentage'].value",
        )
    return True


def is_a_percentage(scope: RecordScope) -> bool:
    def is_one(location: Location) -> bool:
        return location.is_percent_off(scope.dialect) or scope.dialect.meaning(location.names) is Meaning.PERCENT

    source = scope.source
    return (
        (source.is_raw or bool(source.picked))
        and "rescaled" not in source.effects
        and any(map(is_one, scope.amount_locations()))
    )
