"""Where a value comes from: paths, a constant, a template or cases."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from hookmap.engine.field.cases import cases_reader
from hookmap.engine.field.markdown import as_markdown
from hookmap.engine.read.compile_context import CompileContext, Findings, inside
from hookmap.engine.read.location import Location
from hookmap.engine.read.operands import value_reader
from hookmap.engine.read.purpose import Purpose
from hookmap.engine.read.scope import NOTHING, Read, Reader, RecordScope, one_of
from hookmap.engine.read.unsent import PARTIAL_EVENT, list_id, unsent_test
from hookmap.mapping.model import Case, Origin
from hookmap.model.problem import ProblemError
from hookmap.model.record import Choice
from hookmap.model.values import ABSENT, Value, is_blank
from hookmap.transforms.text.template import join_template, parse_template
from hookmap.transforms.text.to_text import as_text
from hookmap.transforms.value_types import Kind, kind_of


def compile_origin(origin: Origin, context: CompileContext, purpose: Purpose) -> Reader:
    """Set `scope.source` to the reader before reading. One that chooses among others changes it to its choice."""
    has = {
        "from": bool(origin.from_),
        "value": origin.has("value"),
        "template": origin.template is not None,
        "cases": bool(origin.cases),
    }
    if not _has_exactly_one(has, context):
        return NOTHING
    if origin.template is not None:
        return _template(origin.template, context.under("template"), purpose)
    if origin.cases:
        result_of = partial(_case_result, context=context, purpose=purpose)
        return cases_reader(origin.cases, context, purpose, result_of, _empty_fallbacks(origin.cases, context, purpose))
    return _first_with_a_value(origin.from_, context, purpose) if origin.from_ else _constant(origin.value)


def _has_exactly_one(has: dict[str, bool], context: CompileContext) -> bool:
    given = [key for key, present in has.items() if present]
    if len(given) != 1:
        message = f"A value cannot come from {' and '.join(given)} at once." if given else "No value is given."
        fix = f"set exactly one of: {', '.join(has)}"
        if not given and context.setting.repeats:
            fix += '. The item itself is `from: "@"`'
        context.refuse("invalid_origin", message, fix=fix)
    return len(given) == 1


def _constant(value: Value) -> Reader:
    return Reader(lambda scope: value, kinds=kind_of(value) or Kind.ANY, is_markdown=True, is_constant=True)


def _first_with_a_value(paths: Sequence[str], context: CompileContext, purpose: Purpose) -> Reader:
    if len(paths) == 1:
        return value_reader(paths[0], context.under("from"), purpose)
    readers = [value_reader(path, context.under("from", position), purpose) for position, path in enumerate(paths)]

    def read(scope: RecordScope) -> Value:
        empty, empty_source = ABSENT, readers[0]
        blocked = None
        for reader in readers:
            scope.source = reader
            try:
                value = reader.read(scope)
            except ProblemError as error:
                if error.problem.code != "wrong_parent":
                    raise
                blocked = blocked or error.problem.at(path=reader.text)
                continue
            if not is_blank(value):
                return value
            if empty is ABSENT and value is not ABSENT:
                empty, empty_source = value, reader
        scope.source = empty_source
        if empty is ABSENT and not (scope.dialect.whole_records or scope.is_withdrawn()):
            scope.source = next((one for one in readers if one.is_withdrawn and one.is_withdrawn(scope)), empty_source)
        if blocked and empty is ABSENT:
            raise ProblemError.of(blocked)
        return empty

    if unsent_test(paths, context.setting) is None:
        return one_of(read, readers)
    return one_of(_in_part(read, paths, readers, context), readers, makes_choices=True)


def _in_part(read: Read, paths: Sequence[str], readers: Sequence[Reader], context: CompileContext) -> Read:
    """The value is a true one, though a path before it may have a better. An empty one says too little."""
    among, tests = list_id(paths), [unsent_test([path], context.setting) for path in paths]

    def read_in_part(scope: RecordScope) -> Value:
        if (value := read(scope)) is ABSENT:
            return value
        left_out = [bool(unsent and any(unsent(scope))) for unsent in tests]
        chosen: int | None = next((at for at, reader in enumerate(readers) if reader is scope.source), 0)
        if is_blank(value):
            chosen = None if any(left_out) else len(paths) - 1
        tried = left_out[:chosen] if any(left_out) else left_out
        scope.choice = Choice(among, chosen, tuple(at for at, out in enumerate(tried) if not out and at != chosen))
        if any(left_out[:chosen]):
            scope.report(PARTIAL_EVENT)
        return ABSENT if chosen is None else value

    return read_in_part


def _template(text: str, context: CompileContext, purpose: Purpose) -> Reader:
    try:
        parts = [
            part if isinstance(part, str) else value_reader(part.path, context, purpose)
            for part in parse_template(text)
        ]
    except ProblemError as error:
        context.add(error.problem)
        return NOTHING
    readers = [part for part in parts if isinstance(part, Reader)]
    places = [place for place, part in enumerate(parts) if isinstance(part, Reader)]
    locale = context.setting.locale

    unsent = unsent_test((reader.text or "" for reader in readers), context.setting)

    def read(scope: RecordScope) -> Value:
        if unsent and any(left_out := unsent(scope)) and not purpose.every_part:
            if not all(left_out):
                scope.report(PARTIAL_EVENT)
            return ABSENT
        pieces = []
        mentioned = not readers
        for part in parts:
            if isinstance(part, str):
                pieces.append(part)
                continue
            value = part.read(scope)
            if purpose.every_part and is_blank(value):
                return ABSENT
            mentioned = mentioned or value is not ABSENT
            piece = value if type(value) is str else as_text(value, locale)
            pieces.append(as_markdown(piece) if purpose.markdown and not part.is_markdown else piece)
        # An event that mentions none of the parts must not blank what an earlier one wrote.
        return join_template(pieces, places) if mentioned else ABSENT

    def locations(scope: RecordScope) -> list[Location]:
        return [location for each in readers for location in each.locations(scope)]

    def is_withdrawn(scope: RecordScope) -> bool:
        withdrawn = [each for each in readers if each.is_withdrawn and each.is_withdrawn(scope)]
        if withdrawn and all("of_one_object" in each.effects for each in withdrawn):
            scope.note("of_one_object")
        return bool(withdrawn)

    return Reader(read, text, Kind.TEXT, locations=locations, is_markdown=purpose.markdown, is_withdrawn=is_withdrawn)


def _empty_fallbacks(cases: Sequence[Case], context: CompileContext, purpose: Purpose) -> Reader | None:
    if not all(map(_is_a_fallback, cases)):
        return None
    # The cases themselves report the faults of these paths.
    reader = _first_with_a_value([case.from_[0] for case in cases], replace(context, findings=Findings()), purpose)

    def read(scope: RecordScope) -> Value:
        scope.source = reader
        try:
            return value if is_blank(value := reader.read(scope)) else None  # To a case, `{}` is empty too.
        except ProblemError:  # And so is a member of an object that is given only as its id.
            scope.source = NOTHING
            return ABSENT

    return Reader(read)


def _is_a_fallback(case: Case) -> bool:
    tests = [(each.field, each.op, each.steps) for each in case.when]
    return len(case.from_) == 1 and tests == [(case.from_[0], "isNotEmpty", ())]


def _case_result(case: Case, position: int, context: CompileContext, purpose: Purpose) -> Reader:
    label, context = f"case {position + 1}", context.under("cases", position)
    if not (case.steps or case.cases or case.default is not None):
        return compile_origin(case, context, purpose)
    context = context.within(label)
    nested = context.compilers.value(case, context, purpose)

    def read(scope: RecordScope) -> Value:
        child = scope.child(scope.record, scope.outer)
        try:
            return nested.evaluate(child, label)
        except ProblemError as error:
            error.problem = inside(label, error.problem)
            raise
        finally:
            scope.adopt(child)

    from_body = any(path.lstrip().startswith("$") for path in case.from_)
    return Reader(
        read,
        kinds=nested.kinds,
        is_amount=nested.is_amount,
        from_body=from_body,
        branches=((nested.kinds, context.add),),
    )
