"""A mapping, checked and compiled once, and then applied to each event."""

from collections.abc import Callable
from functools import cache, cached_property, lru_cache

from hookmap.engine.event_patterns import event_matcher
from hookmap.engine.read.compile_context import Reference
from hookmap.engine.read.lookup_log import LookupLog
from hookmap.engine.read.scope import RecordScope
from hookmap.engine.record.carried_members import CarriedMembers
from hookmap.engine.record.changing_keys import names_in_key, unfollowed_key
from hookmap.engine.record.inputs import ComputedInputs, Holders
from hookmap.engine.record.records import OnError, RecordPlan
from hookmap.engine.schema_binding import SchemaBinding
from hookmap.mapping.model import MappingFile
from hookmap.model.event import Dialect, Event
from hookmap.model.meaning import Extent
from hookmap.model.problem import Problem
from hookmap.model.record import Record
from hookmap.model.references import NO_REFERENCES, References
from hookmap.model.schema import Schema

__all__ = ["Plan", "Reference", "compile_plan"]

_EVENT_TYPES_REMEMBERED = 512


class Plan:
    problems: list[Problem]
    """All that the checks found. With an error among them, `map` fails each record that it would have written."""
    schema: Schema
    """The destination's schema, with a field and a binding for every name that the mapping uses."""
    needs_people: bool
    references: list[Reference]
    listens: Callable[[str], bool]
    """Whether it takes events of this type, those of `deleteOn` included."""
    deletes: Callable[[str], bool]
    merge_types: frozenset[str]
    """The event types that merge its records. It follows those even if it does not listen to them."""

    def __init__(
        self, mapping: MappingFile, dialect: Dialect, timezone: str | None, locale: str | None, schema: Schema | None
    ) -> None:
        binding = SchemaBinding(mapping, schema)
        source = mapping.source
        self.dialect = dialect
        self._mapping = mapping
        self.deletes = event_matcher(source.delete_on, dialect)
        heard = event_matcher([*(source.events or ["*"]), *source.delete_on], dialect)
        self.listens = lru_cache(_EVENT_TYPES_REMEMBERED)(heard)
        self.can_merge = dialect.merge_event is not Dialect().merge_event
        self.merge_types = frozenset(filter(None, map(dialect.merge_event, source.events)))

        @cache
        def compile_for(default_record: str, default_key: tuple[str, ...]) -> RecordPlan:
            return RecordPlan(mapping, binding, dialect, timezone, locale, default_record, default_key)

        @lru_cache(_EVENT_TYPES_REMEMBERED)
        def route(event_type: str) -> tuple[RecordPlan, bool]:
            return compile_for(dialect.record(event_type), dialect.key(event_type)), self.deletes(event_type)

        self._route = route
        found = [plan.findings for plan in dict.fromkeys(route(each)[0] for each in source.events or [""])]
        self.problems = list(binding.problems)
        for findings in found:
            self.problems += [problem for problem in findings.problems if problem not in self.problems]
        self.problems += self._unfollowed_key()
        self.references = found[0].references
        self.schema = binding.schema
        self.needs_people = any(
            field.type in ("person", "people") and (binding.is_typed_by_schema(name) or not mapping.fields[name].people)
            for name, field in binding.fields.items()
        )

    def _unfollowed_key(self) -> list[Problem]:
        """An app that hookmap knows says what its events are about, except in HubSpot's `object.*`."""
        source, destination, dialect = self._mapping.source, self._mapping.destination, self.dialect
        plans = ((each, self._route(each)[0].parents) for each in source.events or [""])
        has_parent = source.parent or not dialect.key_optional
        unfollowed = [
            each
            for each, plan in plans
            if not (plan.key_may_change(each) or (plan.item_keys_may_change and has_parent))
        ]
        is_any_sender = dialect.key_optional or dialect.absent_means or dialect.whole_records
        is_in_doubt = any(is_any_sender or dialect.noun(each) == "object" for each in unfollowed)
        names = names_in_key(source) if is_in_doubt and destination.key and destination.mode != "create" else None
        return [unfollowed_key(names)] if names else []

    @cached_property
    def inputs(self) -> ComputedInputs:
        return ComputedInputs(self._mapping)

    @cached_property
    def holders(self) -> Holders:
        return Holders(self._mapping)

    def reads_for(self, event_type: str) -> dict[str, list[tuple[str, ...]]]:
        """For each field, the member names from the body's root that it reads, list positions left out."""
        return self._route(event_type)[0].findings.reads

    def all_reads(self, event_type: str) -> frozenset[tuple[str, ...]]:
        """What its records, keys, filters and fields read, in the same form. Nothing for a deletion."""
        plan, deletes = self._route(event_type)
        return frozenset(() if deletes else plan.findings.all_reads)

    def reads_anywhere(self, event_type: str) -> bool:
        return self._route(event_type)[0].findings.reads_anywhere

    def filter_reads(self, event_type: str) -> frozenset[tuple[str, ...]]:
        return frozenset(self._route(event_type)[0].findings.filter_reads)

    @cached_property
    def carries_members(self) -> bool:
        return any(map(self.carried_for, self._mapping.source.events or [""]))

    def carried_for(self, event_type: str) -> CarriedMembers | None:
        return self._route(event_type)[0].carried

    def map(
        self,
        event: Event,
        references: References = NO_REFERENCES,
        *,
        trace: bool = False,
        on_error: OnError | None = None,
    ) -> list[Record]:
        """Whatever the body holds, this gives records, which may have failed. It does not ask `listens`."""
        plan, deletes = self._route(event.type)
        scope = RecordScope(event, self.dialect, LookupLog(references) if self.references else references)
        return plan.deletions(scope, trace) if deletes else plan.map(scope, trace, on_error)

    def parent(self, event: Event) -> str | None:
        """The key of what the event's records are expanded from, even if its list is empty."""
        parent = self._route(event.type)[0].parents.read(RecordScope(event, self.dialect, NO_REFERENCES))
        return parent.key if parent else None

    def default_id(self, event: Event) -> str | None:
        """Of its object, where the mapping names another for `parent`."""
        return self._route(event.type)[0].parents.default_id(RecordScope(event, self.dialect, NO_REFERENCES))

    def is_own_parent(self, event: Event) -> bool:
        return self._route(event.type)[0].parents.is_the_record

    def key_may_change(self, event: Event) -> bool:
        """Whether the key is a name of the event's object, such as a customer's email."""
        return self._route(event.type)[0].parents.key_may_change(event.type)

    def item_keys_may_change(self, event: Event) -> bool:
        """The same, of the items of its list."""
        return self._route(event.type)[0].parents.item_keys_may_change

    def is_parent_certain(self, event: Event) -> bool:
        parent = self._route(event.type)[0].parents.read(RecordScope(event, self.dialect, NO_REFERENCES))
        return parent is not None and parent.certain

    def extent(self, event: Event) -> Extent | None:
        """How much of the list of records the event holds. None where it has no such list."""
        return self._route(event.type)[0].parents.extent(event.body, self.dialect)

    def merged_keys(self, event: Event) -> list[str]:
        """The survivor's key, and then those of the records that the event merges into it."""
        return self._route(event.type)[0].merged_keys(RecordScope(event, self.dialect, NO_REFERENCES))

    def merged_ids(self, event: Event) -> list[str]:
        """Of the objects that the event merges into its own, in the form that `parent` gives."""
        return self._route(event.type)[0].merged_ids(RecordScope(event, self.dialect, NO_REFERENCES))


def compile_plan(
    mapping: MappingFile, *, dialect: Dialect, timezone: str | None, locale: str | None, schema: Schema | None
) -> Plan:
    """Never raises for a mapping that fits the model: what is wrong with it is in `Plan.problems`."""
    return Plan(mapping, dialect, timezone, locale, schema)
