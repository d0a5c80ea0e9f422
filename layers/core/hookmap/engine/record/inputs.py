"""What a record's values were made without. The ledger holds that against what earlier events had."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any

from hookmap.engine.read.presence import Presence
from hookmap.engine.read.unsent import comparisons_in
from hookmap.mapping.model import Case, FieldMapping, MappingFile, StepCall
from hookmap.model.event import Event
from hookmap.model.problem import ProblemError
from hookmap.model.record import Record
from hookmap.paths import compile_path
from hookmap.transforms.text.template import parse_template

ID_NAMES = ("id", "accountId", "gid", "uuid")
_TIME = re.compile(r"(^|_)(at|time|timestamp)$|At$")


class ComputedInputs:
    """Templates, cases, and defaults within steps give a value even for an event that lacks what they read."""

    def __init__(self, mapping: MappingFile) -> None:
        self._paths: dict[str, dict[int | None, list[Presence]]] = {}
        """By field, and then by the case that gives its value. None stands for no case."""
        for name, field in mapping.fields.items():
            always = [*_template_paths(field.template), *_step_paths(field)]
            by_case: dict[int | None, list[str]] = {None: [*always, *_tested(field.cases)]}
            by_case |= {at: [*always, *_case_paths(case, field)] for at, case in enumerate(field.cases)}
            if by_case[None]:
                self._paths[name] = {case: list(_presences(paths)) for case, paths in by_case.items()}
        self.fields = self._paths.keys()
        self._all = {path.text: path for cases in self._paths.values() for paths in cases.values() for path in paths}

    def present(self, record: Record, event: Event) -> set[str]:
        return {text for text, path in self._all.items() if path.is_in(event.body, record.data)}

    def missed(self, record: Record, present: set[str]) -> dict[str, list[str]]:
        needed = {name: cases[record.cases.get(name)] for name, cases in self._paths.items()}
        absent = {name: [path.text for path in paths if path.text not in present] for name, paths in needed.items()}
        return {name: paths for name, paths in absent.items() if paths}


class Holders:
    """The objects within a record, such as an assignee, that fields read one member of."""

    def __init__(self, mapping: MappingFile) -> None:
        key = mapping.source.key.model_dump_json() if mapping.source.key else ""
        self._names: dict[str, tuple[str, ...]] = {}
        for name, field in mapping.fields.items():
            if len(field.from_) == 1 and not field.from_[0].lstrip().startswith(("$", "@")):
                with suppress(ProblemError):
                    path = compile_path(field.from_[0].strip())
                    if path.pattern and path.pattern == path.names and len(path.pattern) > 1:
                        self._names[name] = path.pattern[:-1]
        self._hold_the_key = {
            names[:depth]
            for names in self._names.values()
            for depth in range(1, len(names) + 1)
            if f"{'.'.join(names[:depth])}." in key
        }

    def ids(self, record: Record, event: Event) -> dict[str, str]:
        """By field, the id of the innermost one. An object around the key, or the event's own, is none of them."""
        found = {}
        for field, names in self._names.items():
            holder = record.data
            for depth, name in enumerate(names, 1):
                if type(holder := holder.get(name) if type(holder) is dict else None) is dict:
                    own = next((str(holder[one]) for one in ID_NAMES if type(holder.get(one)) in (str, int)), event.id)
                    if own != event.id and names[:depth] not in self._hold_the_key:
                        found[field] = own
        return found


def member_count(value: Any, envelope: Collection[str | None]) -> int:
    """Without what even the smallest event has: times, and the values of its `envelope`."""
    if type(value) is not dict:
        return int(type(value) not in (str, int) or str(value) not in envelope)
    return sum(member_count(member, envelope) for name, member in value.items() if not _TIME.search(name))


def _presences(paths: Iterable[str]) -> Iterator[Presence]:
    for text in paths:
        with suppress(ProblemError):  # `$event` is always there.
            yield Presence(text)


def _template_paths(text: object) -> list[str]:
    try:
        return [part.path for part in parse_template(text) if not isinstance(part, str)] if type(text) is str else []
    except ProblemError:
        return []


def _tested(cases: Iterable[Case]) -> list[str]:
    return [each.field for each in comparisons_in(cases)]


def _case_paths(case: Case, field: FieldMapping) -> list[str]:
    """A case that reads a path gives a true value, whatever those before it lack."""
    if not (case.has("value") or case.template):
        return []
    return [*_tested([case] if case.when else field.cases), *_template_paths(case.template)]


def _step_paths(field: FieldMapping) -> Iterator[str]:
    for name, given in (pair for call in field.steps for pair in _as_map(call).items()):
        if name == "defaultIfEmpty" and len(field.from_) == 1:
            yield field.from_[0]
        elif name == "format":
            paths = _template_paths(given.get("template") if type(given) is dict else given)
            yield from (path for path in paths if path.partition(".")[0] != "value")
        elif type(given) is dict:
            operands = (one for one in (given, *given.values()) if type(one) is dict and "default" in one)
            yield from (path for one in operands if type(path := one.get("from", one.get("field"))) is str)


def _as_map(call: StepCall) -> dict[str, Any]:
    return {} if isinstance(call, str) else call
