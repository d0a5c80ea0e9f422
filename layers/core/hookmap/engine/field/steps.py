"""Runs steps in order, each on the last one's result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from functools import partial
from typing import Any, Literal, cast

from hookmap.engine.field import type_check
from hookmap.engine.field.number_locale import TrackFormat, format_tracker
from hookmap.engine.nested.parameters import StepInput, StepNesting
from hookmap.engine.read.compile_context import CompileContext, Reference, Setting
from hookmap.engine.read.operands import operand_reader
from hookmap.engine.read.paths import picker, reference_reader
from hookmap.engine.read.scope import Reader, RecordScope
from hookmap.mapping.model import StepCall
from hookmap.mapping.steps import ResolvedStep, resolve_step
from hookmap.model.problem import InvalidMappingError, ProblemError
from hookmap.model.record import FieldTrace, StepTrace
from hookmap.model.values import ABSENT, Money, Value, plain
from hookmap.transforms.declare import KEEPS_CURRENCY, Context, Effect, Prepared, Step, Trait, Use
from hookmap.transforms.number.operand_names import says_percent
from hookmap.transforms.steps.arithmetic_operands import DIGITS_SHIFTED
from hookmap.transforms.value_types import TYPES_OF_KIND, Kind, item_kinds, kind_of


class Stage:
    """One prepared step, with the rules that all steps share: lists, absent and null, and the kinds it takes."""

    def __init__(
        self, resolved: ResolvedStep, step: Step, number: int, track_format: TrackFormat | None, in_percent: bool
    ) -> None:
        transform = resolved.transform
        self.name = transform.name
        self.number = number
        self.step = _blank_as_null(step) if resolved.has(Trait.BLANK_IS_NULL) else step
        self.track_format = track_format
        self.takes = {each for kind in transform.takes for each in TYPES_OF_KIND[kind]}
        """The types that can go straight to `step`."""
        self.resolved = resolved
        self._guards_money = type_check.takes_hundredth(resolved) and not in_percent
        if not transform.whole_list:
            self.takes -= {list}
        if self._guards_money:
            self.takes -= {Money}

    def apply(self, value: Value, scope: RecordScope) -> Value:
        transform = self.resolved.transform
        if value is None or value is ABSENT:
            return self.step(value, scope) if transform.sees_empty else value
        if type(value) is list and not transform.whole_list:
            return self._apply_to_each(value, scope)
        if self._guards_money and type(value) is Money:
            raise ProblemError.of(type_check.DIVIDES_MONEY)
        if not kind_of(value) & transform.takes:
            raise ProblemError.of(type_check.wrong_input(self.resolved, kind_of(value)))
        return self.step(value, scope)

    def _apply_to_each(self, items: list[Value], scope: RecordScope) -> list[Value]:
        outer, was_in_list = scope.item, scope.in_list
        # While the list still lines up with the path's matches, each item finds the currency beside itself.
        lined_up = outer is None and scope.source.many and scope.item_locations(items) is not None
        results: list[Value] = []
        one_for_one = True
        for position, item in enumerate(items):
            scope.item, scope.in_list = position if lined_up else outer, True
            reported = len(scope.reported)
            try:
                result = self.apply(item, scope)
            except ProblemError as error:
                error.problem = error.problem.at(value=plain(item))
                raise
            finally:
                scope.item, scope.in_list = outer, was_in_list
            scope.reported[reported:] = [problem.at(value=plain(item)) for problem in scope.reported[reported:]]
            if type(result) is list:
                results += result
            elif result is not ABSENT:
                results.append(result)
            one_for_one = one_for_one and len(results) == position + 1
        if lined_up and not one_for_one:
            scope.lose_items()
        return results


def _blank_as_null(step: Step) -> Step:
    return lambda value, scope: None if type(value) is str and not value.strip() else step(value, scope)


@dataclass(frozen=True, slots=True)
class Chain:
    stages: tuple[Stage, ...]
    gives: Kind
    setting: Setting
    """With the zone that a step has set for the rest of the field."""
    is_amount: bool
    """Its result is in major units, even where it is no longer money."""

    @property
    def steps(self) -> list[ResolvedStep]:
        return [stage.resolved for stage in self.stages]

    @property
    def is_unitless(self) -> bool:
        deciding = [step for step in self.steps if not step.has(Trait.KEEPS_AMOUNT)]
        return bool(deciding) and deciding[-1].has(Trait.UNITLESS)

    @property
    def effects(self) -> frozenset[Effect]:
        """Those that its steps have on any value. A step notes the others as it runs."""
        steps = since_lookup(self.steps)
        scale = _scale_after(steps)
        to_minor = [at for at, step in enumerate(steps) if step.transform.name in DIGITS_SHIFTED]
        holds: dict[Effect, bool] = {
            "minor_units": bool(to_minor) and _scale_after(steps[to_minor[-1] + 1 :]) == "as sent",
            "may_be_converted": not all(step.has(KEEPS_CURRENCY | Trait.KEEPS_DIGITS) for step in steps),
            "unit_given": scale != "as sent",
            "hundredth": scale == "major",
            "rescaled": not all(step.has(Trait.KEEPS_PERCENT) for step in steps),
        }
        return frozenset(filter(holds.__getitem__, holds))

    def run(self, value: Value, scope: RecordScope, trace: list[StepTrace] | None = None) -> Value:
        """Notes and warnings gather in `scope.reported`; an error is raised, naming its step."""
        reported = scope.reported
        earlier = len(reported)
        for stage in self.stages:
            if trace is not None:
                nested: list[FieldTrace] = []
                scope.trace = nested
            try:
                result = stage.step(value, scope) if type(value) in stage.takes else stage.apply(value, scope)
            except ProblemError as error:
                error.problem = error.problem.at(step=stage.name, step_number=stage.number, value=plain(value))
                _place_reports(stage, value, scope, earlier)
                if trace is not None:
                    trace.append(StepTrace(stage.name, ABSENT, [*reported[earlier:], error.problem], nested))
                raise
            if reported or trace is not None:
                _place_reports(stage, value, scope, earlier)
                if trace is not None:
                    trace.append(StepTrace(stage.name, result, reported[earlier:], nested))
                earlier = len(reported)
            if stage.track_format is not None:
                stage.track_format(value, result, scope)
            value = result
        return value


def since_lookup(
    steps: Sequence[ResolvedStep], kinds: Trait = Trait.TAKES_FROM_LIST | Trait.PICKS_FROM_REFERENCE
) -> Sequence[ResolvedStep]:
    """Those before a lookup of another place have worked on its id, and say nothing of the unit of what it gives."""
    lookups = [at for at, step in enumerate(steps, 1) if step.has(kinds)]
    return steps[max(lookups, default=0) :]


def _scale_after(steps: Sequence[ResolvedStep]) -> Literal["as sent", "major"] | None:
    """Arithmetic leaves cents as cents, unless it divides by hundreds: by 100, by 1200, or by 10 twice."""
    keeps_scale = KEEPS_CURRENCY | Trait.KEEPS_DIGITS
    if any(step.transform.name == "money" or not step.transform.traits & keeps_scale for step in steps):
        return None
    divisor, percentages = Fraction(1), 0
    for step in steps:
        percentages += says_percent(type_check.factor_path(step))
        if factor := step.transform.scale(step.parameters):
            divisor /= factor
            if divisor % 100 == 0 or (1 / factor) % 100 == 0:
                if not percentages or divisor % 100 ** (percentages + 1) == 0:
                    return "major"
                divisor, percentages = Fraction(1), percentages - 1  # This hundred was the percentage's.
    return "as sent"


def _place_reports(stage: Stage, value: Value, scope: RecordScope, start: int) -> None:
    if fresh := scope.reported[start:]:
        given = plain(value)
        scope.reported[start:] = [each.at(step=stage.name, step_number=stage.number, value=given) for each in fresh]


def compile_chain(calls: Sequence[StepCall], reader: Reader, context: CompileContext, use: Use | None = None) -> Chain:
    stages: list[Stage] = []
    given = StepInput(reader.kinds, reader.is_raw, reader.names)
    is_amount, in_percent = reader.is_amount, False
    for number, call in enumerate(calls, 1):
        here = context.under("steps", number - 1)
        later_use = partial(_use_before, calls[number:], use)
        if (made := _prepare(call, number, given, stages, later_use, here, is_amount=is_amount)) is None:
            given, is_amount = StepInput(Kind.ANY, False, None), False
            continue
        step, prepared, nesting = made
        stages.append(Stage(step, prepared.step, number, format_tracker(step, context.setting), in_percent))
        is_amount = is_amount or item_kinds(given.kinds) == Kind.MONEY
        takes_hundredth = type_check.takes_hundredth(step)
        if is_amount and takes_hundredth and not in_percent:
            here.add(type_check.DIVIDES_MONEY.at(step=step.transform.name, step_number=number))
        is_amount = (is_amount and step.has(Trait.KEEPS_AMOUNT)) or nesting.gives_amounts
        in_percent = not takes_hundredth and (in_percent or step.transform.may_apply_percentage(step.parameters))
        kinds = type_check.follow(given.kinds, step, prepared.gives, number, here)
        given = StepInput(kinds, given.is_raw and step.has(Trait.KEEPS_ITEMS), given.names)
        if prepared.timezone:
            context = replace(context, setting=replace(context.setting, timezone=prepared.timezone))
    return Chain(tuple(stages), given.kinds, context.setting, is_amount)


def _use_before(calls: Sequence[StepCall], use: Use | None) -> Use | None:
    """What becomes of a value that has these steps ahead, and then a field with this use for it."""
    for call in calls:
        try:
            step = resolve_step(call)
        except InvalidMappingError:
            return "number"  # That step's own fault is the one to report.
        if step.transform.gives(Kind.MONEY, step.parameters) == Kind.NUMBER and step.has(Trait.KEEPS_AMOUNT):
            return "number"
        is_by_constant = step.has(Trait.CALCULATES) and any(type(given) is Decimal for _, given in step.parameters)
        if not (is_by_constant or (step.has(Trait.KEEPS_AMOUNT) and not step.has(Trait.CALCULATES))):
            return None
    return use


def _prepare(
    call: StepCall,
    number: int,
    given: StepInput,
    earlier: Sequence[Stage],
    use: Callable[[], Use | None],
    context: CompileContext,
    *,
    is_amount: bool,
) -> tuple[ResolvedStep, Prepared, StepNesting] | None:
    try:
        step = resolve_step(call)
    except InvalidMappingError as error:
        for problem in error.problems:
            context.add(problem.at(step_number=number))
        return None
    name, setting = step.transform.name, context.setting
    if step.has(Trait.LINKS_ROWS | Trait.PICKS_FROM_REFERENCE):
        mapping, links = dict(step.parameters)["mapping"], step.has(Trait.LINKS_ROWS)
        context.findings.references.append(Reference(name, mapping, context.field, context.where, links))
    nesting = StepNesting(step, number, given, context)
    step_context = Context(
        operand=lambda text: operand_reader(text, context),
        # Steps see a `Scope`, and only ever hand back the one that they were given.
        reference_reader=cast("Any", reference_reader),
        picker=cast("Any", partial(picker, is_first_step=not earlier)),
        nested=nesting,
        dialect=setting.dialect,
        timezone=setting.timezone,
        locale=setting.locale,
        incoming=item_kinds(given.kinds),
        earlier={stage.name: stage.resolved.parameters for stage in earlier},
        scale="major" if is_amount else _scale_after(since_lookup([stage.resolved for stage in earlier])),
        use=use,
    )
    try:
        prepared = step.transform.prepare(step.parameters, step_context)
    except ProblemError as error:
        context.add(error.problem.at(step=name, step_number=number))
        return None
    return replace(step, traits=step.traits & ~prepared.without), prepared, nesting
