"""Compiles a mapping's paths: `$.` reads the body, `$event.` the delivery, and any other the record."""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial
from operator import attrgetter

from msgspec.structs import replace

from hookmap.engine.read import source_units
from hookmap.engine.read.compile_context import CompileContext, Setting
from hookmap.engine.read.location import Location, own_currency_names
from hookmap.engine.read.purpose import Purpose
from hookmap.engine.read.scope import NOTHING, Read, Reader, RecordScope, once_an_event, subject_currency
from hookmap.engine.read.search import Search, Walk, has_extents, require_whole
from hookmap.engine.read.taken import take_from_record
from hookmap.engine.read.work_limit import charged
from hookmap.model.event import Dialect
from hookmap.model.meaning import MACHINE_NUMBERS, Meaning
from hookmap.model.problem import ProblemError
from hookmap.model.references import SourceData
from hookmap.model.values import ABSENT, Money, Value
from hookmap.paths import compile_path, format_path
from hookmap.transforms.number.currency import MinorUnits
from hookmap.transforms.number.decimal_math import EXACT
from hookmap.transforms.number.operand_names import currency_in_name
from hookmap.transforms.value_types import Kind

_BODY = re.compile(r"\$($|[.\[])")
_NAMED = re.compile(r"""([$@]\.)?[^$@.*\[]|[$@]?\[["']""")
_EVENT = re.compile(r"\$event($|[.\[])")
_HEADER = re.compile(r"""\$event\.headers(?:\.([\w-]+)|\[["']([\w-]+)["']\])""")
_SCALARS = frozenset({str, int, Decimal, bool, type(None), type(ABSENT)})
_EVENT_PARTS = {"type": Kind.TEXT, "id": Kind.TEXT, "time": Kind.INSTANT}


_PLAIN_VALUE = Purpose()


def path_reader(text: str, context: CompileContext, purpose: Purpose = _PLAIN_VALUE) -> Reader:
    """A faulty path is noted at `context`, and reads nothing."""
    try:
        return compile_reader(text, context, purpose)
    except ProblemError as error:
        context.add(error.problem.at(path=text))
        return NOTHING


class _PathReading:
    """The general way to read a path, from the body or from the record."""

    def __init__(self, search: Search, from_body: bool, setting: Setting, purpose: Purpose) -> None:
        self._may_leave_subject = from_body or setting.in_item
        self._search = search
        self._from_body = from_body
        self._minds_cuts = has_extents(setting.dialect) and not purpose.partial
        # A filter that looks for the event's own item, such as a message's contact, needs none of the others.
        self._minds_gaps = not (purpose.partial or purpose.indexed or (search.uses_root and not purpose.totalled))
        self._needs_whole_value = search.path.many or not purpose.picked_from
        self.applied = source_units.WITH_PLAIN_TEXT if purpose.plain_text else source_units.ALWAYS
        if purpose.markdown:
            self.applied -= {Meaning.MARKDOWN}
        if purpose.keeps_entities:
            self.applied -= {Meaning.ESCAPED_TEXT}

    def locations(self, scope: RecordScope) -> Sequence[Location]:
        if not self._from_body:
            return self._search.locations(scope.record, scope)
        if self._search not in scope.memo:
            scope.memo[self._search] = self._search.in_body(scope)
        found: list[Location] = scope.memo[self._search]
        return found

    def read(self, scope: RecordScope) -> Value:
        if scope.event.shortened and self._minds_gaps:
            self._walk(scope).require_no_gap()
        may_be_cut = self._minds_cuts and self._search.members is None
        found = self._walk(scope).all_locations() if may_be_cut else self.locations(scope)
        if not found:
            return self._walk(scope).without_a_match()
        if self._minds_cuts and self._needs_whole_value:
            require_whole(found, scope.dialect)
        currency = subject_currency(scope) if self._may_leave_subject else ABSENT
        values = [source_units.interpret(location, scope.dialect, self.applied, currency) for location in found]
        return values if self._search.path.many else values[0]

    def raw(self, scope: RecordScope) -> Value:
        if not (found := self.locations(scope)):
            return self._walk(scope).without_a_match()
        return [location.value for location in found] if self._search.path.many else found[0].value

    def lacks_item(self, scope: RecordScope) -> bool:
        end = self._walk(scope).dead_end()
        return end is not None and end.lacks_item

    def is_withdrawn(self, is_sent_whole: Callable[[tuple[str, ...]], bool], scope: RecordScope) -> bool:
        if not scope.may_be_whole():
            return False
        end, start = self._walk(scope).dead_end(), self._start(scope).names
        holders = (match.location for match in (end.matches if end else ()) if type(match.value) is dict)
        return any(is_sent_whole((*start, *(key for key in route if type(key) is str))) for route in holders)

    def items_around(self, location: Location, scope: RecordScope) -> Sequence[Location]:
        return self._search.items_around(location, self._start(scope))

    def _start(self, scope: RecordScope) -> Location:
        return Location(scope.event.body, (), ()) if self._from_body else scope.record

    def _walk(self, scope: RecordScope) -> Walk:
        return self._search.start_at(self._start(scope), scope)


def _note_reads(
    context: CompileContext,
    search: Search,
    base: tuple[str, ...] | None,
    names: tuple[str, ...] | None,
    *,
    from_body: bool,
) -> None:
    if names:
        context.note_read(names)
    elif from_body or not context.setting.repeats:
        context.findings.reads_anywhere = True
    if base is not None:
        for tested in search.path.tested:
            context.note_read(base + tested)


def compile_reader(text: str, context: CompileContext, purpose: Purpose = _PLAIN_VALUE) -> Reader:
    text = text.strip()
    if _EVENT.match(text):
        return _event_reader(text)
    setting = context.setting
    search = Search(text)
    from_body = bool(_BODY.match(text))
    reading = _PathReading(search, from_body, setting, purpose)

    base = () if from_body else setting.record_names
    names = None if base is None or search.path.pattern is None else base + search.path.pattern
    meaning = None if names is None else setting.dialect.meaning(names)
    _note_reads(context, search, base, names, from_body=from_body)
    if not from_body:
        context.findings.record_paths += 1
    if _NAMED.match(text) and (not from_body or setting.record_names == ()):
        context.findings.named_paths += 1

    chosen = once_an_event(reading.read) if from_body else reading.read
    # A name that is not ASCII may be there in another Unicode form, which only the general way finds.
    is_ascii = all(map(str.isascii, search.members or ()))
    worked_in = meaning if meaning in reading.applied else None
    raw: Read = reading.raw
    unchanged, member = frozenset[type](), None
    if search.members and is_ascii and (names is not None or not source_units.has_meanings(setting.dialect)):
        chosen = _direct(search.members, from_body, worked_in, setting.dialect, chosen)
        raw = _member_reader(search.members, from_body, raw)
        if worked_in is None:
            unchanged = _SCALARS
            member = search.members[0] if len(search.members) == 1 and not from_body else None
    elif from_body:
        raw = once_an_event(raw)
    # Other objects may share the row, so that a filter cannot go by what this one lacks.
    of_one_object = bool(names and context.field) and setting.is_whole_for_one_object((names or ())[:-1])
    is_sent_whole = setting.is_whole_for_one_object if of_one_object else setting.is_sent_whole
    if names and search.members and (earlier := setting.dialect.earlier_value(names)):
        chosen = _null_if_removed(chosen, earlier)
    if from_body and setting.in_item and not purpose.indexed:
        chosen = charged(chosen)
    kinds = source_units.KINDS[meaning] | (Kind.LIST if search.path.many else Kind(0))
    if text == "@" and setting.in_item and meaning is None:
        kinds = setting.item_kinds
    return Reader(
        chosen,
        text,
        kinds,
        search.path.many,
        reading.locations,
        raw=raw,
        unchanged=unchanged,
        member=member,
        names=names,
        is_raw=True,
        from_body=from_body,
        is_markdown=purpose.markdown and meaning is Meaning.MARKDOWN,
        lacks_item=once_an_event(reading.lacks_item) if from_body else reading.lacks_item,
        is_withdrawn=partial(reading.is_withdrawn, is_sent_whole) if names and is_sent_whole(names[:-1]) else None,
        effects=frozenset({"of_one_object"} if of_one_object else ()),
        items_around=reading.items_around,
    )


def _null_if_removed(read: Read, earlier: tuple[str, ...]) -> Read:
    was = compile_path(format_path(earlier))

    def read_or_null(scope: RecordScope) -> Value:
        value = read(scope)
        return None if value is ABSENT and was.get(scope.event.body) not in (None, ABSENT) else value

    return read_or_null


def reference_reader(text: str) -> Callable[[SourceData, RecordScope | None], Value]:
    search = Search(text)

    def read(source: SourceData, scope: RecordScope | None) -> Value:
        walk = search.within(Location(source.data, source.location, ()), source.dialect)
        walk.require_no_gap()
        if not (locations := walk.all_locations()):
            return walk.without_a_match()
        require_whole(locations, source.dialect)
        if scope:
            take_from_record(scope, search, source, locations)
        values = [source_units.interpret(location, source.dialect, source_units.ALWAYS) for location in locations]
        return values if search.path.many else values[0]

    return read


def picker(
    text: str, first_only: bool, *, is_result: bool = False, is_first_step: bool
) -> Callable[[Value, RecordScope], list[Value]]:
    """The matches of a path within a step's input, in which the source's money and times are worked in already.

    With `is_result`, later steps take their currency and unit from where the matches lie.
    """
    search = Search(text)

    def pick(value: Value, scope: RecordScope) -> list[Value]:
        sources = scope.source_locations()
        is_source = is_first_step and sources and not scope.source.many
        start = Location(value, sources[0].names if sources else (), sources[0].parents if is_source else ())
        walk = search.within(start, scope.dialect, applied=MACHINE_NUMBERS)
        locations = (walk.locations()[:1] if first_only and search.path.many else []) or walk.all_locations()
        require_whole(locations, scope.dialect)
        if not locations:
            walk.without_a_match()  # Fails below text.
        elif is_result:
            is_gathered = scope.source.picked is None and not scope.source.is_shuffled
            if placed := walk.placed(scope.amount_locations(), is_gathered=is_gathered):
                scope.change_source(picked=placed[:1] if first_only else placed)
        return [location.value for location in locations]

    return pick


def _member_reader(members: tuple[str, ...], from_body: bool, general: Read) -> Read:
    """Reads the single value at a path of member names. Objects, lists and what is in the way go to `general`."""
    first = members[0]

    def of_the_record(scope: RecordScope) -> Value:
        if type(data := scope.data) is dict and type(value := data.get(first, ABSENT)) in _SCALARS:
            return value
        return nested(scope)

    def nested(scope: RecordScope) -> Value:
        value = scope.event.body if from_body else scope.data
        for name in members:
            if type(value) is not dict:
                # An erasure renames the member that it takes out, and only the general way looks for that.
                return value if value is None or (value is ABSENT and not scope.event.shortened) else general(scope)
            value = value.get(name, ABSENT)
        return value if type(value) in _SCALARS else general(scope)

    return of_the_record if len(members) == 1 and not from_body else nested


def _direct(
    members: tuple[str, ...], from_body: bool, meaning: Meaning | None, dialect: Dialect, general: Read
) -> Read:
    """Reads a path of member names whose unit is known when compiling. Whatever is unusual goes to `general`."""
    *above, last = members
    units, multiply = MinorUnits(dialect.exponents), EXACT.multiply
    as_it_is = _member_reader(members, from_body, general)
    own, own_by_stem = own_currency_names(last)[0], own_currency_names(last)[-1]

    def money(scope: RecordScope) -> Value:
        parent = scope.event.body if from_body else scope.data
        for name in above:
            parent = parent.get(name) if type(parent) is dict else None
        if type(parent) is dict and own not in parent and own_by_stem not in parent:
            amount, code = parent.get(last), parent.get("currency")
            if type(amount) is int and amount.bit_length() < 64 and type(code) is str and (unit := units[code]):
                return Money(multiply(amount, unit.amount), unit.currency, unit.exponent)
        return general(scope)

    def seconds(scope: RecordScope) -> Value:
        return source_units.usual_instant(as_it_is(scope)) or general(scope)

    if meaning is Meaning.MINOR_UNITS and currency_in_name(last):
        return general
    return {None: as_it_is, Meaning.MINOR_UNITS: money, Meaning.EPOCH_SECONDS: seconds}.get(meaning, general)


def _event_reader(text: str) -> Reader:
    part = text.removeprefix("$event.")
    if part in _EVENT_PARTS:
        return Reader(attrgetter(f"event.{part}"), text, _EVENT_PARTS[part])
    headers = Reader(
        lambda scope: {name.lower(): value for name, value in scope.event.headers.items()}, text, Kind.OBJECT
    )
    if part == "headers":
        return headers
    if found := _HEADER.fullmatch(text):
        name = (found[1] or found[2]).lower()
        return replace(headers, read=lambda scope: headers.read(scope).get(name, ABSENT), kinds=Kind.TEXT)
    raise ProblemError(
        "invalid_path",
        f"The delivery has no {text}.",
        fix="use $event.type, $event.id, $event.time or $event.headers.NAME",
    )
