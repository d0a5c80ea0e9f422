"""One field of a mapping: its source, its steps, its type, and what absent, null and blank do to it."""

import dataclasses
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal

from msgspec.structs import replace

from hookmap.engine.field import type_check
from hookmap.engine.field.convert import NOBODY, Conversion, Convert, converter
from hookmap.engine.field.currency import check_named_currency, with_currency
from hookmap.engine.field.markdown import escaping
from hookmap.engine.field.match_options import Options
from hookmap.engine.field.percent import as_fraction
from hookmap.engine.field.steps import compile_chain
from hookmap.engine.field.value_source import compile_origin
from hookmap.engine.nested.repetition import check_repetition
from hookmap.engine.read.compile_context import CompileContext
from hookmap.engine.read.location import Location
from hookmap.engine.read.lookup_log import for_every_record
from hookmap.engine.read.purpose import Purpose
from hookmap.engine.read.scope import NOTHING, RecordScope
from hookmap.engine.schema_binding import SchemaBinding
from hookmap.mapping.model import FieldMapping, ValueSpec
from hookmap.model.event import Event
from hookmap.model.problem import ProblemError
from hookmap.model.record import FieldTrace, Record, Rule, StepTrace
from hookmap.model.references import NO_REFERENCES
from hookmap.model.schema import Field, FieldType, Option, Person
from hookmap.model.values import ABSENT, EPOCH, Money, Value, is_blank, plain
from hookmap.transforms.declare import Use
from hookmap.transforms.value_types import Kind

Fill = Callable[[Record, RecordScope], None]

_SELECTS = ("select", "multiSelect")
_PERSONS = ("person", "people")
_NEED_NO_CONVERSION: dict[FieldType | None, tuple[type, ...]] = {None: (str, int), "text": (str,), "boolean": (bool,)}
_NEVER_EMPTY = frozenset({int, Decimal, bool, Money, date, datetime})


class FieldPlan:
    def __init__(self, name: str, spec: FieldMapping, binding: SchemaBinding, context: CompileContext) -> None:
        field = binding.fields[name]
        self.name = name
        self.holds_people = field.type in _PERSONS
        record_paths = context.findings.record_paths
        is_a_time = (spec.type or field.type) in ("date", "datetime")
        purpose = Purpose(plain_text=field.type == "text", markdown=field.rich_text, is_a_time=is_a_time)
        self._reader = compile_origin(spec, context, purpose.before(spec.steps))
        self._chain = compile_chain(spec.steps, self._reader, context, _use(spec, field))
        self.reads_record = context.findings.record_paths > record_paths or spec.has("value") or bool(spec.cases)
        """A constant may take its currency from the record."""
        check_repetition(self._reader, self._chain.steps, context, is_shared=not self.reads_record)
        context = dataclasses.replace(context, setting=self._chain.setting)
        self._options = _options(spec, field, binding.is_typed_by_schema(name))
        convert = _converter(spec, field, self._options, binding, context)
        self.shows_currency = field.currency is not None
        if self.shows_currency or field.keeps_currency:
            convert = with_currency(convert, field, self._chain)
            check_named_currency(field, self._chain, binding.specs, context)
        if field.holds_fraction:
            convert = as_fraction(convert, self._chain.steps, context.setting)
        self._convert = escaping(convert) if field.rich_text else convert
        self._default = ABSENT if spec.default is None else spec.default
        self._run = (self._chain.run if spec.default is None else self._run_unless_blank) if spec.steps else None
        is_free = spec.type in (None, field.type) and not (spec.options or field.rich_text or field.holds_fraction)
        self._as_they_are = (
            _NEED_NO_CONVERSION.get(field.type, ())
            if is_free and (field.type == "text" or field.max_length is None)
            else ()
        )
        self._longest = sys.maxsize if field.max_length is None else field.max_length
        self._required = spec.required or name in binding.required
        self._keeps_on_null = spec.on_null == "keep"
        self._rule = None if spec.write == "always" else Rule(spec.write)
        self._creates_options = spec.create_options and self._options is not None
        self._ordinary = self._rule is None and not self._creates_options
        self.fill = (
            self._noting_choice(self._compile()) if self._reader.makes_choices or spec.cases else self._compile()
        )
        """Puts the field's value, input, rule and problems into a record."""

        _check_settings(spec, field, context)
        if self._chain.gives & Kind.MONEY and len(self._chain.steps) == len(spec.steps):
            is_amount = self._reader.kinds == Kind.MONEY or _use(spec, field) in ("amount", "money")
            is_amount = is_amount or any(stage.name == "money" for stage in self._chain.stages)
            type_check.check_percentage_is_scaled(self._chain.steps, context, is_amount=is_amount)
        self._check_constants(spec, context)
        if (wanted := spec.type or field.type) and (spec.steps or not spec.has("value")):
            steps = [stage.resolved.transform for stage in self._chain.stages]
            type_check.check_field(self._chain.gives, steps if len(steps) == len(spec.steps) else [], wanted, context)
            if not spec.steps:
                type_check.check_branches(self._reader, wanted)

    def _compile(self) -> Fill:
        """Every delivered value goes through the result, so what it needs is bound here once, as locals."""
        name, reader, read, run = self.name, self._reader, self._reader.read, self._run
        convert, as_they_are, longest, ordinary = self._convert, self._as_they_are, self._longest, self._ordinary
        takes_text = str in as_they_are

        def fill(record: Record, scope: RecordScope) -> None:
            scope.source, value, traces = reader, ABSENT, record.trace
            try:
                if traces is not None:
                    scope.trace = []
                value = read(scope)
                source = scope.source
                raw = value if type(value) in source.unchanged or source.raw is None else source.raw(scope)
                record.inputs[name] = source.text, raw
                if traces is not None:
                    traces[name] = FieldTrace(source.text, raw, value, [], scope.trace or [])
                if run:
                    value = run(value, scope, None if traces is None else traces[name].steps)
                fits = takes_text and len(value) <= longest if type(value) is str else type(value) in as_they_are
                cell = value if fits else convert(value, scope)
                if ordinary and (cell.strip() if type(cell) is str else type(cell) in _NEVER_EMPTY):
                    record.fields[name] = cell
                else:
                    self._settle(cell, record, scope)
            except ProblemError as error:
                scope.report(error.problem)
                record.failed = True
                if name not in record.inputs:
                    self._note_unreadable_input(record, scope)
            if scope.reported:
                record.problems += scope.take_reports(field=name, path=scope.source.text, value=plain(value))

        return fill

    def _noting_choice(self, fill: Fill) -> Fill:
        def fill_and_note(record: Record, scope: RecordScope) -> None:
            scope.choice = scope.case = None
            fill(record, scope)
            if scope.case is not None:
                record.cases[self.name] = scope.case
            if scope.choice and self._reader.makes_choices:
                record.choices = (record.choices or {}) | {self.name: scope.choice}

        return fill_and_note

    def _note_unreadable_input(self, record: Record, scope: RecordScope) -> None:
        """An amount in an unknown currency cannot be read, and history should still show it."""
        source, raw = scope.source, ABSENT
        with suppress(ProblemError):
            raw = source.raw(scope) if source.raw else ABSENT
        record.inputs[self.name] = source.text, raw
        if record.trace is not None:
            record.trace[self.name] = FieldTrace(source.text, raw, ABSENT, [], scope.trace or [])

    def _run_unless_blank(self, value: Value, scope: RecordScope, trace: list[StepTrace] | None) -> Value:
        """A step may have no use for blank text, but the default is there for just that."""
        try:
            return self._chain.run(value, scope, trace)
        except ProblemError:
            if is_blank(value):
                return value
            raise

    def _settle(self, cell: Value, record: Record, scope: RecordScope) -> None:
        """For a value that may be empty, or a field with a rule."""
        rule = self._rule
        if cell is None and self._keeps_on_null:
            cell = ABSENT
        is_withdrawn = cell is ABSENT and not self._keeps_on_null and self._is_withdrawn(scope)
        if (is_withdrawn or (cell is None and scope.is_withdrawn())) and "of_one_object" in scope.source.effects:
            record.of_one_object += (self.name,)
        if self._default is not ABSENT and is_blank(cell):
            if cell is ABSENT and rule is not Rule.ON_CREATE:
                rule = Rule.REPLACE_OWN if is_withdrawn and rule is None else Rule.FALLBACK
            record.defaults += (self.name,)
            cell = self._convert_constant(self._default, scope)
        if self._required and (cell is NOBODY or is_blank(cell)):
            raise _required_missing(cell)
        if cell is ABSENT:
            record.withdrawn += (self.name,) if is_withdrawn else ()
            return
        if cell is NOBODY:
            cell, rule = None, rule or Rule.CLEAR_OWN
        if self._creates_options and self._options and cell:
            if type(cell) is list:
                cell = self._options.without_case_twins(cell)
            if any(name not in self._options.names for name in (cell if type(cell) is list else [cell])):
                record.new_options = True
        record.fields[self.name] = cell
        if rule is not None:
            record.rules = {**(record.rules or {}), self.name: rule}

    def _is_withdrawn(self, scope: RecordScope) -> bool:
        choice = scope.choice if self._reader.makes_choices else None
        return (choice is not None and choice.position is None) or scope.is_withdrawn()

    def _convert_constant(self, value: Value, scope: RecordScope) -> Value:
        source, scope.source = scope.source, NOTHING
        try:
            return self._convert(value, scope)
        except ProblemError as error:
            error.problem = error.problem.at(value=value)
            raise
        finally:
            scope.source = source

    def _check_constants(self, spec: FieldMapping, context: CompileContext) -> None:
        # Any currency will do: where the source's amounts are in major units, the record supplies the real one.
        scope = RecordScope(Event("", "", EPOCH, {}), context.setting.dialect, NO_REFERENCES)
        scope.enter(Location({"currency": "USD"}, (), ()))
        for value, here in _constants(spec, context):
            try:
                self._convert_constant(value, scope)
            except ProblemError as error:
                here.add(error.problem)


class SharedField:
    """A field that reads only the body or the delivery, worked out once for all the records of an event."""

    def __init__(self, plan: FieldPlan) -> None:
        self._plan = plan

    def fill(self, record: Record, scope: RecordScope) -> None:
        if self not in scope.memo:
            own = scope.record
            scope.enter(Location(scope.event.body, (), ()))
            scope.memo[self] = Record(None, {}, [], trace=None if record.trace is None else {})
            with for_every_record(scope.references):
                self._plan.fill(scope.memo[self], scope)
            scope.enter(own)
        shared: Record = scope.memo[self]
        record.fields |= shared.fields
        record.inputs |= shared.inputs
        record.problems += shared.problems
        record.withdrawn += shared.withdrawn
        record.defaults += shared.defaults
        record.of_one_object += shared.of_one_object
        record.cases |= shared.cases
        record.failed |= shared.failed
        record.new_options |= shared.new_options
        if shared.rules:
            record.rules = (record.rules or {}) | shared.rules
        if shared.choices:
            record.choices = (record.choices or {}) | shared.choices
        if record.trace is not None:
            record.trace |= shared.trace or {}


def _constants(spec: ValueSpec, context: CompileContext) -> Iterator[tuple[Value, CompileContext]]:
    """Those that reach the field with no step in between."""
    yield spec.default, context.under("default")
    if not spec.steps:
        yield spec.value, context.under("value")
        for number, case in enumerate(spec.cases):
            yield from _constants(case, context.under("cases", number))


def _use(spec: FieldMapping, field: Field) -> Use | None:
    held = spec.type or field.type
    if held == "money" or field.keeps_currency:
        return "money"
    if held not in ("number", "integer"):
        return None
    return "amount" if field.currency else "fraction" if field.holds_fraction else "number"


def _required_missing(cell: Value) -> ProblemError:
    reason = "nobody matches" if cell is NOBODY else "the event does not have it" if cell is ABSENT else "it is empty"
    return ProblemError(
        "required_missing",
        f"A value is required, and {reason}.",
        fix="give the field a default or a second path, or filter such events out",
    )


def _options(spec: FieldMapping, field: Field, typed_by_schema: bool) -> Options | None:
    if field.type not in _SELECTS or not (typed_by_schema or field.options):
        return None
    return Options(field.options, create=spec.create_options, fixed=field.fixed_options)


def _converter(
    spec: FieldMapping, field: Field, options: Options | None, binding: SchemaBinding, context: CompileContext
) -> Convert:
    listed = [Person(each.id, each.email, each.username, each.name) for each in spec.people]
    people = [*binding.given.people, *listed] if field.type in _PERSONS else []
    convert = converter(Conversion(field, context.setting, options, people))
    narrow_type = spec.type or field.type
    if narrow_type == field.type and not spec.options:
        return convert
    if narrow_type == "person":  # Matching gives an id, which cannot be matched a second time.
        one = converter(Conversion(replace(field, type="person"), context.setting, None, people))
        return lambda value, scope: [cell] if type(cell := one(value, scope)) is str else cell

    # The mapping's own type or options come first, and what passes them is then fitted to the destination.
    allowed = Options([*map(Option, spec.options)], create=spec.create_options) if spec.options else None
    narrow_field = Field(field.id, field.name, "select" if spec.options and narrow_type == "text" else narrow_type)
    narrow = converter(Conversion(narrow_field, context.setting, allowed))
    return lambda value, scope: convert(narrow(value, scope), scope)


def _check_settings(spec: FieldMapping, field: Field, context: CompileContext) -> None:
    held = spec.type or field.type
    if spec.create_options and field.type is not None and field.type not in _SELECTS:
        message = f"A field of type {field.type} has no options to create."
        context.under("createOptions").refuse("cannot_create_options", message, fix="remove createOptions")
    elif spec.create_options and field.fixed_options:
        context.under("createOptions").refuse(
            "cannot_create_options",
            "The destination does not let new options be added to this field.",
            fix="remove createOptions, and add the options in the destination or use lookup",
        )
    if spec.options and held not in (*_SELECTS, "text"):
        context.under("options").refuse("wrong_type", f"A field of type {held} has no options.", fix="remove options")
    if spec.people and held not in _PERSONS:
        context.under("people").refuse("wrong_type", f"A field of type {held} holds no people.", fix="remove people")
