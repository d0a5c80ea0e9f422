"""Where a value comes from: paths, a constant, a template or cases."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import chain
from operator import or_

from hookmap.engine.field.markdown import as_markdown
from hookmap.engine.read.compile_context import CompileContext, inside
from hookmap.engine.read.operands import value_reader
from hookmap.engine.read.purpose import Purpose
from hookmap.engine.read.scope import NOTHING, Location, Read, Reader, RecordScope
from hookmap.engine.read.unsent import PARTIAL_EVENT, only_ask_for_a_value, tested_paths, unsent_test
from hookmap.mapping.model import Case, Origin
from hookmap.model.problem import ProblemError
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
        return _cases(origin.cases, context, purpose)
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


def _one_of(read: Read, readers: Sequence[Reader]) -> Reader:
    return Reader(
        read,
        kinds=reduce(or_, (reader.kinds for reader in readers)),
        is_raw=all(reader.is_raw or reader.is_constant for reader in readers),
        is_amount=all(reader.is_amount for reader in readers),
        from_body=any(reader.from_body for reader in readers),
        branches=tuple(branch for reader in readers for branch in reader.branches),
    )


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
        if blocked and empty is ABSENT:
            raise ProblemError.of(blocked)
        return empty

    if (unsent := unsent_test(paths, context.setting)) is None:
        return _one_of(read, readers)

    def read_in_part(scope: RecordScope) -> Value:
        """The value is a true one, though a path before it may have a better. An empty one says too little."""
        value, left_out = read(scope), unsent(scope)
        if value is ABSENT or not any(left_out) or (scope.source is readers[0] and not is_blank(value)):
            return value
        scope.report(PARTIAL_EVENT)
        return ABSENT if is_blank(value) else value

    return _one_of(read_in_part, readers)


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
    tests = [reader.is_withdrawn for reader in readers if reader.is_withdrawn]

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

    is_withdrawn = (lambda scope: any(test(scope) for test in tests)) if tests else None
    return Reader(read, text, Kind.TEXT, locations=locations, is_markdown=purpose.markdown, is_withdrawn=is_withdrawn)


def _cases(cases: Sequence[Case], context: CompileContext, purpose: Purpose) -> Reader:
    branches = []
    for position, case in enumerate(cases):
        here = context.under("cases", position)
        if position and not cases[position - 1].when:
            message = "The case before this one has no conditions, so this one is never reached."
            here.refuse("invalid_origin", message, fix="put the case without when last")
        tests = [context.compilers.when(each, here.under("when", number)) for number, each in enumerate(case.when)]
        if own := unsent_test(tested_paths(case.when), context.setting):
            tests.insert(0, partial(_can_be_judged, own))
        deciding = (
            earlier.when for earlier in cases[:position] if not (case.when and only_ask_for_a_value(earlier.when))
        )
        if before := unsent_test(tested_paths(chain.from_iterable(deciding)), context.setting):
            tests.append(partial(_is_surely_the_first, before, warns=bool(case.when)))
        branches.append((tests, _case_result(case, f"case {position + 1}", here, purpose)))

    def read(scope: RecordScope) -> Value:
        for tests, reader in branches:
            if all(holds and holds(scope) for holds in tests):
                scope.source = reader
                return reader.read(scope)
        scope.source = NOTHING
        return ABSENT

    return _one_of(read, [reader for _, reader in branches])


def _can_be_judged(unsent: Callable[[RecordScope], list[bool]], scope: RecordScope) -> bool:
    return not all(unsent(scope))


def _is_surely_the_first(unsent: Callable[[RecordScope], list[bool]], scope: RecordScope, *, warns: bool) -> bool:
    """`unsent` is of the paths that earlier cases test."""
    if (is_in_doubt := any(unsent(scope))) and warns and PARTIAL_EVENT not in scope.reported:
        scope.report(PARTIAL_EVENT)
    return not is_in_doubt


def _case_result(case: Case, label: str, context: CompileContext, purpose: Purpose) -> Reader:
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
