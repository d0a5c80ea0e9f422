"""From one event to its records: finding them, and each one's key, filters and fields."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from hookmap.engine.field.currency import settle_currencies
from hookmap.engine.field.field import FieldPlan, SharedField
from hookmap.engine.field.nested_value import compile_value
from hookmap.engine.read.compile_context import CompileContext, Compilers, Findings, Setting
from hookmap.engine.read.location import Location
from hookmap.engine.read.lookup_log import LookupLog
from hookmap.engine.read.scope import RecordScope
from hookmap.engine.read.search import Search
from hookmap.engine.read.unsent import verdict
from hookmap.engine.record.carried_members import CarriedMembers, carried_members
from hookmap.engine.record.filters import compile_all, compile_condition
from hookmap.engine.record.keys import KeyCell, KeyPlan
from hookmap.engine.record.numbering import Numbering, numbered
from hookmap.engine.record.parents import ParentPlan, require_no_other_name
from hookmap.engine.record.unmatched_people import Notes
from hookmap.engine.schema_binding import SchemaBinding
from hookmap.mapping.model import MappingFile
from hookmap.model.event import Dialect, Phase
from hookmap.model.gaps import ERASED, is_gap
from hookmap.model.meaning import Extent
from hookmap.model.problem import Problem, ProblemError, errors
from hookmap.model.record import Record
from hookmap.model.references import LOOKUP_IN_DOUBT
from hookmap.model.values import ABSENT

OnError = Callable[[Exception], Problem]
"""What an exception fails one record of a list with, so that the others go on. It may raise the exception again."""

MAX_RECORDS = 10_000
"""From one event, for one mapping."""

_COMPILERS = Compilers(compile_value, partial(compile_condition, in_case=True), compile_all)
_DUPLICATE_KEY = Problem(
    "duplicate_key",
    "Several records of this event have the same key, and only one could be the row.",
    "set source.key to what tells them apart, such as {template: '{$.id}-{sku}'}",
)
_CUT_LIST = Problem(
    "cut_list",
    "The source sent only the first part of this list. Those records were mapped, and the others are missing.",
    "export the whole record from the source, load it with `hookmap backfill`, and discard this failure",
)


class RecordPlan:
    """A mapping compiled for the events that share a default record and key."""

    def __init__(
        self,
        mapping: MappingFile,
        binding: SchemaBinding,
        dialect: Dialect,
        timezone: str | None,
        locale: str | None,
        default_record: str,
        default_key: tuple[str, ...],
    ) -> None:
        source, destination = mapping.source, mapping.destination
        self.findings = Findings()
        pattern = Search(default_record).path.pattern
        kinds, deletes = set(map(dialect.object_kind, source.events)), mapping.on_filtered == "delete"
        is_one_kind = len(kinds) == 1 and all(kind and "*" not in kind for kind in kinds)
        setting = Setting(dialect, timezone, locale, pattern, mapping.has_own_key, deletes, is_one_kind)
        context = CompileContext(setting, self.findings, _COMPILERS)

        self._path = source.record or default_record
        try:
            self._search: Search | None = Search(self._path)
        except ProblemError as error:
            context.under("source", "record").add(error.problem)
            self._search = None
        self.parents = ParentPlan(source, self._search, default_record, default_key, context)
        expands = self._search is not None and self._search.path.many
        record_names = self._search.path.pattern if self._search else None
        is_default = record_names is not None and record_names[: len(pattern or ())] == pattern and bool(default_key)
        whole = record_names if dialect.whole_records and is_default else None
        subject = pattern if expands else None
        setting = replace(
            setting, record_names=record_names, repeats=expands, subject_names=subject, whole_record=whole
        )
        context = replace(context, setting=setting)
        context.note_read(record_names or ())
        self._key: KeyPlan | None = KeyPlan(source.key, default_key, context.under("source", "key"))
        if errors(self.findings.problems):
            self._key = None
        key_faults = [problem for problem in binding.problems if problem.where == ("destination", "key")]
        self._deletion_faults = errors([*self.findings.problems, *key_faults])

        named_paths = self.findings.named_paths
        record_paths = self.findings.record_paths
        self._filters = [compile_condition(each, context.under("filters", n)) for n, each in enumerate(mapping.filters)]
        self._filters_read_parent = self.findings.record_paths == record_paths
        self._on_filtered = mapping.on_filtered
        self._filters_look_up = any(one.is_in_a_filter and not one.links_rows for one in self.findings.references)
        fields = [FieldPlan(name, spec, binding, context.of_field(name)) for name, spec in mapping.fields.items()]
        self._reads_members = self.findings.named_paths > named_paths
        self._fills = [SharedField(each).fill if expands and not each.reads_record else each.fill for each in fields]
        self._item_fields = frozenset(field.name for field in fields if field.reads_record)
        self._show_currency = {field.name for field in fields if field.shows_currency}
        self._key_cell = None if destination.key is None else KeyCell(destination.key, binding, context)
        people_fields = [field.name for field in fields if field.holds_people]
        self._notes = None if destination.notes is None else Notes(destination.notes, binding, people_fields)
        self._faults = errors([*binding.problems, *self.findings.problems])
        self.carried: CarriedMembers | None = None
        if dialect.absent_means and self._search and self._search.members is not None:
            carried = carried_members(self.findings, self._search.members, mapping, binding)
            self.carried = carried.at_any_depth() if carried and dialect.absent_means == "unchanged" else carried

    def map(self, scope: RecordScope, trace: bool, on_error: OnError | None = None) -> list[Record]:
        parent = found.key if (found := self.parents.read(scope)) else None
        if self._search and (location := self._search.plain_object(scope.event.body)):
            return [self._record(location, scope, scope.event.id, parent, trace)]
        try:
            locations = self._find(scope)
        except ProblemError as error:
            return [Record(None, {}, [error.problem.at(path=self._path)], failed=True, parent=parent)]
        if self._search is None:
            return [Record(None, {}, list(self._faults), failed=True, parent=parent)]
        if not self._search.path.many:
            return [self._record(locations[0], scope, scope.event.id, parent, trace)]
        event = scope.event
        numbering = numbered(self._search, locations, event.body) if event.shortened else Numbering(locations)
        records = [
            self._isolated(on_error, one, scope, f"{event.id}:{position}" if numbering.certain else None, parent, trace)
            for position, one in enumerate(numbering.locations)
        ]
        self._fail_duplicates(records)
        if found and _are_numbered(records):
            for record in records:  # Under an id that may be the event's own, two lists may be one.
                record.item_fields = self._item_fields if found.certain else frozenset()
        if self.parents.extent(scope.event.body, scope.dialect) is Extent.CUT and not self._all_held_back(records):
            records.append(Record(None, {}, [_CUT_LIST.at(path=self._path, value=parent)], failed=True, parent=parent))
        return records

    def _isolated(
        self,
        on_error: OnError | None,
        location: Location | None,
        scope: RecordScope,
        stand_in: str | None,
        parent: str | None,
        trace: bool,
    ) -> Record:
        if location is None:  # It still gets a run, as those of records with no key go by their order.
            return Record(None, {}, [ERASED], filtered=True, parent=parent)
        try:
            record = self._record(location, scope, stand_in, parent, trace)
            record.item_id = self.parents.item_id(scope)
            return record
        except Exception as error:
            if on_error is None:
                raise
            problems = [on_error(error)]
        return Record(
            self._keyed(location, scope, stand_in, parent, False).key, {}, problems, failed=True, parent=parent
        )

    def deletions(self, scope: RecordScope, trace: bool) -> list[Record]:
        """A record with no key stands for all the rows of its parent."""
        parent = self.parents.read(scope)
        if self._deletion_faults:
            return [Record(None, {}, list(self._deletion_faults), failed=True, deleted=True)]
        try:
            locations, unread = self._find(scope), []
        except ProblemError as error:
            locations, unread = [], [error.problem.at(path=self._path)]
        has_list = self.parents.extent(scope.event.body, scope.dialect) is not None
        records = [
            self._keyed(location, scope, None, None, trace) for location in locations if not is_gap(location.value)
        ]
        if parent and len(records) == 1 and records[0].key is None and self.parents.is_named_by_key(scope.event):
            records = [Record(parent.key, {}, [], data=records[0].data, location=records[0].location)]
        named = {record.key: record for record in reversed(records) if record.key is not None}
        # Where the records are named, an id that may be the hook's, or one beside a record's own key, adds nothing.
        whole_family = parent is not None and (parent.certain if has_list and records else not named)
        if parent and self.parents.is_the_record and parent.key not in named and scope.event.phase is Phase.DELETED:
            whole_family = True  # Under the mapping's key, other objects may still hold the row.
        try:
            if parent and whole_family:
                require_no_other_name(parent, scope.event)
        except ProblemError as error:
            return [Record(None, {}, [error.problem], failed=True, deleted=True)]
        parent_key = parent.key if parent and whole_family else None
        found = list(reversed(named.values()))
        for record in found:
            record.deleted, record.parent = True, parent_key
            self._fill_key_cell(record, scope)
        unread = next((record.problems for record in records if record.key is None), unread)
        if unread or not found:
            message = "The event does not say which record to delete."
            fix = "set source.key, or source.parent, to a path that it has; replay the record's earlier runs, then this"
            nameless = Problem("missing_key", message, fix)
            problems = [] if whole_family else unread or [nameless]
            found.append(Record(None, {}, problems, failed=not whole_family, deleted=True, parent=parent_key))
        return found

    def merged_keys(self, scope: RecordScope) -> list[str]:
        """The key of the record that survives a merge, and then those of the others, the primary first."""
        keys = [self._keyed(each, scope, None, None, False).key for each in self._as_each_merged(scope)]
        return list(dict.fromkeys(filter(None, keys))) if keys and keys[0] else []

    def merged_ids(self, scope: RecordScope) -> list[str]:
        """Of the objects that are merged into the event's own, as `Record.parent` would have them."""
        own, *formers = [self.parents.id_at(each, scope) for each in self._as_each_merged(scope)] or [None]
        return [former for former in formers if former and former != own]

    def _as_each_merged(self, scope: RecordScope) -> list[Location]:
        """The record, and then copies of it under the id of each object that is merged into it."""
        location = self._search.plain_object(scope.event.body) if self._search else None
        if location is None:
            return []
        copies = (scope.dialect.under_key(location.value, key) for key in scope.event.merged_keys)
        return [location, *(Location(copy, location.names, location.parents) for copy in copies)]

    def _all_held_back(self, records: Sequence[Record]) -> bool:
        """Whether the filters would hold back the missing records too, as they read nothing but the parent."""
        return (
            self._filters_read_parent
            and any(False in record.filter_results for record in records)
            and self._on_filtered == "keep"
        )

    def _find(self, scope: RecordScope) -> Sequence[Location]:
        if self._search is None:
            return []
        locations = self._search.in_body(scope)
        if len(locations) > MAX_RECORDS:
            message = f"The event holds {len(locations):,} records, and the limit is {MAX_RECORDS:,}."
            raise ProblemError("too_many_records", message, fix="narrow source.record, or send smaller events")
        if not self._search.path.many and (not locations or locations[0].value is None or locations[0].value is ABSENT):
            raise ProblemError(
                "missing_record",
                f"The event has nothing at {self._path}, where its record should be.",
                fix="correct source.record, or list under source.events only the events that have it",
            )
        if not self._search.path.many and self._reads_members and type(locations[0].value) is list:
            message = f"The event has a list at {self._path}, where one record should be."
            fix = f"set source.record to {self._path}[*], which makes a record of each item"
            raise ProblemError("missing_record", message, fix=fix)
        return locations

    def _keyed(
        self, location: Location, scope: RecordScope, stand_in: str | None, parent: str | None, trace: bool
    ) -> Record:
        scope.enter(location)
        record = Record(None, {}, [])
        try:
            record.key = self._key.read(scope, stand_in) if self._key else None
        except ProblemError as error:
            scope.report(error.problem)
            record.failed = True
        if scope.reported:
            record.problems += scope.take_reports(path=scope.source.text)
        record.parent, record.data, record.location = parent, location.value, location.names
        if trace:
            record.trace = {}
        return record

    def _record(
        self, location: Location, scope: RecordScope, stand_in: str | None, parent: str | None, trace: bool
    ) -> Record:
        record = self._keyed(location, scope, stand_in, parent, trace)
        log = scope.references if type(scope.references) is LookupLog else None
        if self._filters and log:
            with log.for_filters():
                self._filter(record, scope)
        elif self._filters:
            self._filter(record, scope)
        updates = self._on_filtered == "update" or (self._on_filtered == "delete" and record.in_doubt)
        if not record.filtered or ((updates or record.may_update) and record.key is not None):
            if self._faults:
                record.problems += self._faults
                record.failed = True
                return record
            for fill in self._fills:
                fill(record, scope)
            if record.problems and self._show_currency:
                settle_currencies(record, self._show_currency)
            if self._notes:
                self._notes.fill(record)
        is_unwritten = record.filtered and self._on_filtered == "keep" and not record.may_update
        if self._key_cell and record.key is not None and not is_unwritten:
            self._fill_key_cell(record, scope)
        if log:
            record.looked_up, record.linked = log.looked_up.take(), log.linked.take()
        return record

    def _filter(self, record: Record, scope: RecordScope) -> None:
        verdicts = set[bool | None]()
        lacks_the_deleted = False
        for holds in self._filters:
            result = False
            try:
                if holds is not None:
                    result = holds(scope)
                    reads_the_deleted = self._filters_look_up and _reads_the_deleted(scope)
                    may_be_doubted = reads_the_deleted or scope.event.partial or self._on_filtered == "delete"
                    verdicts.add(known := verdict(holds, scope) if may_be_doubted else result)
                    if known is None and reads_the_deleted:  # `notEquals` must not pass for want of a value.
                        result, lacks_the_deleted = False, True
                    record.filtered = record.filtered or not result
            except ProblemError as error:
                scope.report(error.problem)
                record.failed = True
                verdicts.add(None)
            if scope.reported:
                record.problems += scope.take_reports(path=scope.source.text)
            record.filter_results.append(result)
        record.in_doubt = None in verdicts and False not in verdicts
        if lacks_the_deleted and record.in_doubt and record.failed:
            record.filtered = False
        elif lacks_the_deleted and record.in_doubt:
            record.problems.append(LOOKUP_IN_DOUBT)
            record.may_update = self._on_filtered == "keep" and not scope.event.partial
        elif record.filtered and record.failed:
            # One filter that does not hold settles it, whatever else could not be read.
            record.failed = False
            record.problems = [problem for problem in record.problems if problem.level != "error"]

    def _fill_key_cell(self, record: Record, scope: RecordScope) -> None:
        if self._key_cell is None:
            return
        if self._key_cell.is_the_key:
            record.key_cell = record.key
            return
        try:
            self._key_cell.fill(record, scope)
        except ProblemError as error:
            scope.report(error.problem)
            record.failed = True
        if scope.reported:
            record.problems += scope.take_reports(field=self._key_cell.name, value=record.key)

    def _fail_duplicates(self, records: list[Record]) -> None:
        writers = [each for each in records if each.key and not (each.filtered and self._on_filtered == "keep")]
        counts = Counter(record.key for record in writers)
        for record in (each for each in records if each.may_update and counts[each.key]):
            record.may_update = False
            record.drop_fields()
        for record in writers:
            if counts[record.key] > 1:
                record.problems.append(_DUPLICATE_KEY.at(value=record.key))
                record.failed = True


def _reads_the_deleted(scope: RecordScope) -> bool:
    return any(one.code == "deleted_reference" for one in scope.reported)


def _are_numbered(records: Sequence[Record]) -> bool:
    return any(all(record.key == str(number) for number, record in enumerate(records, first)) for first in (0, 1))
