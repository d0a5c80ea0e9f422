"""Decides what to write, from a record and its row's ledger. Pure: Deliver and dry runs both use it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from msgspec import structs

from hookmap.destinations.base import Change, Probe, Row
from hookmap.destinations.kit.exact_match import comparable
from hookmap.model.problem import Problem, ProblemError
from hookmap.model.record import Rule
from hookmap.model.values import ABSENT, Value, is_blank
from hookmap.pipeline.deliver.order import ordering, pruning, shared_rows, ties
from hookmap.pipeline.deliver.order.carried_cells import without_repeated
from hookmap.pipeline.deliver.order.ordering import Cell
from hookmap.pipeline.deliver.units import Done, DoneStatus
from hookmap.pipeline.deliver.write import notes, stray_rows, strays
from hookmap.pipeline.deliver.write.cell_values import values_of
from hookmap.pipeline.deliver.write.facts import RecordFacts, WriteSettings
from hookmap.pipeline.deliver.write.key_clashes import require_one_kind
from hookmap.pipeline.deliver.write.own_requests import cells_of_first_request, request_token
from hookmap.pipeline.deliver.write.played import Played, played
from hookmap.pipeline.deliver.write.replays import times_to_replay
from hookmap.pipeline.deliver.write.unconfirmed_writes import (
    beside_a_known_row,
    earlier_tries,
    fingerprint,
    may_have_taken_the_row,
    maybe_overwritten,
    to_new_rows,
)
from hookmap.pipeline.deliver.write.unplaced import order_unknown
from hookmap.pipeline.deliver.write.unrecorded_rows import UnrecordedRow
from hookmap.pipeline.deliver.write.warnings import position_clash_of, tie_warnings_of, warnings_of
from hookmap.project.write_rules import NOTHING_TO_WRITE, key_cell_of
from hookmap.store.rows.ledger import Entry, RowState, unfolded
from hookmap.store.rows.unconfirmed import Unconfirmed
from hookmap.store.serialize import untagged

MOST_POSTED = 200


@dataclass(eq=False)
class WriteDecision:
    """Ask for its `probes`, report what they `found`, have it `decide`, and store the ledger as `settled`."""

    facts: RecordFacts
    settings: WriteSettings
    entry: Entry
    state: RowState
    unconfirmed: Unconfirmed = frozenset()
    unconfirmed_since: float | None = None
    current: Mapping[str, Value] | None = None
    """What the row holds, once it has been looked at. Empty where there is no row."""
    added: Sequence[Entry] = ()
    """Entries that come along with this one: that the record has left its list, or the values of merged records."""
    claim: str = ""
    """Differs from one try to the next."""

    def __post_init__(self) -> None:
        self._new_row = self.state.record_id is None
        """The row, if there is one, has had none of the ledger's values."""
        self._may_have_landed = bool(earlier_tries(self.entry, self.unconfirmed))
        self._played = self._play()
        self.may_leave_a_row = False
        """One that an unanswered write has made, and that nothing tells from another's."""

    def _play(self) -> Played:
        facts, known = self.facts, self.state.entries
        self.entry = without_repeated(self.entry, facts.carried, known, if_equal=facts.record.is_let_through)
        is_final = self.settings.traits.is_final
        return played(known, self.entry, self.added, facts, is_final=is_final, was_tried=self._may_have_landed)

    @cached_property
    def _stray_fields(self) -> list[str]:
        if (
            not (self._may_have_landed and (self._played.should_exist or self._played.is_barred))
            or self._posts_every_event
        ):
            return []
        if self._played.is_barred and self.settings.traits.own_rows:
            return []  # What it holds cannot be read, and may be live mode's.
        played = self._played
        fields = strays.unreplaced(self.entry, played.ordered, played.after)
        if self.settings.traits.own_rows:
            fields += strays.sent_in_another_order(
                self.entry, played.known, self.unconfirmed, played.before, played.after
            )
        elif not played.is_barred:
            fields += strays.reordered(self.entry, played.ordered, played.after)
        if self.facts.reads_other_events and not self.settings.traits.own_rows:
            fields += strays.undone(self.entry, self.unconfirmed, self._played.after)
        return fields

    @cached_property
    def _outranked_fields(self) -> list[str]:
        if not self._may_have_landed or self._played.is_barred or self.settings.traits.own_rows:
            return []
        return strays.outranked(self.entry, self._played.living, self._played.after)

    @property
    def _removes_row(self) -> bool:
        """A deletion that comes after a newer event has made the record again only takes away the older values.

        Newer events of its own parent that updated the row in doubt do not keep it.
        """
        only_updated = self.facts.updates_in_doubt and self.settings.mode != "update" and not self._played.is_repeat
        holders = [one for one in self._other_parents if not (only_updated and one == self.entry.parent)]
        if self._played.should_exist or holders or self._played.is_barred:
            return False
        if self.state.made and self._played.takes_over and not self.settings.traits.own_rows:
            return True  # Only test mode would have made it.
        # The deletion that overtook an unanswered try may not have found the row that it made.
        made_too_late = self._played.is_overtaken and self._may_have_landed and self._new_row and self.entry.creates
        makes_none = self.entry.in_doubt or (self.facts.is_correction and self.facts.only_key)
        made_it = makes_none and any(one.token == self.entry.token and one.creates for one in self.state.entries)
        is_due = (self.added or made_too_late or made_it) and self._played.living[0].deletes and self.state.record_id
        return self.entry.deletes or self._played.turns_the_row or bool(is_due)

    @cached_property
    def _other_parents(self) -> list[str]:
        """The other parents that still list the record, and so keep its row from being removed."""
        return ordering.parents_of(self._played.living) if self.entry.deletes and self.entry.parent else []

    @property
    def _posts_every_event(self) -> bool:
        return self.settings.posts(self.entry)

    def probes(self) -> list[Probe]:
        """Where to look before writing, in order. None is needed for most writes."""
        if self._played.is_barred and not (self._stray_fields or self._may_be_a_stray_row):
            return []
        settings, record_id = self.settings, self.state.record_id
        guarded = [] if self._removes_row else [field for field in self._changed_fields() if self._guard(field)]
        read = list(dict.fromkeys([*guarded, *self._outranked_fields, *filter(None, [settings.key_field])]))
        if self._may_be_a_stray_row:
            read = list(dict.fromkeys([*read, *stray_rows.typed_fields(settings)]))
        probe = Probe(self.facts.row, read=read, unconfirmed_since=self.unconfirmed_since)
        if settings.traits.own_rows:
            return [probe] if self.unconfirmed and not record_id else []
        # An unconfirmed try may have made a row that the deletion has to find.
        if self._played.is_overtaken and not self._may_have_landed:
            return []
        if record_id:
            # A replay may have nothing to write, and so no other way to learn that its row was deleted by hand.
            unsure = (
                guarded
                or self.unconfirmed
                or (self._played.is_repeat and self.facts.replay and not self.facts.is_correction)
            )
            return [replace(probe, record_id=record_id)] if unsure else []
        if not self.unconfirmed and self._can_write_blind(guarded):
            return []
        # A value from after the deletion would lead it to a row that was never the record's.
        only_deletes = (self.entry.deletes or self._played.is_overtaken) and not self._played.should_exist
        match = None if only_deletes else self._played.after.get(settings.match_field or "")
        ways = [(settings.key_field, self.key_cell), (settings.match_field, untagged(match.value) if match else None)]
        return [replace(probe, field=field, value=value) for field, value in ways if field and not is_blank(value)]

    def _can_write_blind(self, guarded: list[str]) -> bool:
        # Only a row that hookmap wrote is kept in step.
        if self.facts.record.filtered and not self._played.should_exist:
            return True
        settings = self.settings
        return (
            self._played.should_exist
            and not self.entry.deletes
            and settings.traits.upserts
            and not (guarded or settings.match_field)
        )

    @property
    def key_cell(self) -> Value:
        field = self.settings.schema.by_id(self.settings.key_field or "")
        return key_cell_of(self.facts.record, field, self.facts.survivor)

    def has_gone_with_another_key(self, row: Row) -> bool:
        """Whether an unanswered write has given the row that the ledger names another key."""
        if self.facts.former_key or not may_have_taken_the_row(self.unconfirmed):
            return False
        field = self.settings.key_field or ""
        return fingerprint(field, comparable(row.cells.get(field))) != fingerprint(field, comparable(self.key_cell))

    def found(self, row: Row) -> None:
        # A row that is found after an unconfirmed write was made by that write.
        made = self.state.made if self.state.record_id else bool(self.unconfirmed)
        self.state = structs.replace(self.state, record_id=row.id, url=row.url or self.state.url, made=made)
        self.current = row.cells

    def unrecorded_row(self) -> UnrecordedRow | None:
        """Ask once the probes are answered. None where there can be none, or where the probes would have found it."""
        if self.settings.key_field or self.settings.traits.own_rows:
            return None
        writes = to_new_rows(self.unconfirmed if self._new_row else beside_a_known_row(self.unconfirmed))
        return UnrecordedRow(self._played, self.settings, writes, self._new_row) if writes else None

    @property
    def knew_its_row(self) -> bool:
        return not self._new_row

    def lost(self) -> None:
        """The row was deleted by hand."""
        self.state = structs.replace(self.state, record_id=None, url=None, made=False)
        self.current = None
        self._new_row = True

    def _changed_fields(self) -> list[str]:
        """The fields whose cell should change, if its rule allows."""
        before, after = self._played.before, self._played.after
        if self._new_row:
            return list(dict.fromkeys([*after, *self._stray_fields]))
        changed = [field for field in {**before, **after} if before.get(field) != after.get(field)]
        vacant = [
            field for field, rule in self.entry.rules.items() if rule is Rule.IF_EMPTY and not self._played.is_repeat
        ]
        return list(dict.fromkeys([*changed, *vacant, *self._stray_fields]))

    def _guard(self, field: str) -> Rule | None:
        """The rule that makes this cell's write depend on what the row holds."""
        if (cell := self._played.after.get(field)) is None:
            return Rule.CLEAR_OWN
        return None if self._has_nothing_to_clear(field, cell) or self._repeats_its_default(field) else cell.rule

    def _has_nothing_to_clear(self, field: str, cell: Cell) -> bool:
        was = self._played.before.get(field)
        return cell.rule is Rule.CLEAR_OWN and not self.unconfirmed and (was is None or is_blank(was.value))

    def _repeats_its_default(self, field: str) -> bool:
        cell, was = self._played.after.get(field), self._played.before.get(field)
        is_same = cell and was and cell.rule is Rule.REPLACE_OWN and cell.value == was.value
        return bool(is_same) and not (self._new_row or self.unconfirmed)

    def _allowed(self, field: str) -> bool:
        cell, was = self._played.after.get(field), self._played.before.get(field)
        rule = cell.rule if cell else Rule.CLEAR_OWN
        if rule is None:
            return True
        if self.state.record_id is None:
            return rule is not Rule.CLEAR_OWN
        outdated = was != cell or field in self._stray_fields
        if self.settings.traits.own_rows:
            return outdated and not (cell and self._has_nothing_to_clear(field, cell))
        if self._repeats_its_default(field):
            return False
        held = (self.current or {}).get(field)
        if is_blank(held):
            return rule is not Rule.CLEAR_OWN and (rule is not Rule.ON_CREATE or self.state.made)
        return outdated and fingerprint(field, held) in self._ours(field)

    def _ours(self, field: str) -> set[str]:
        """The fingerprints of what hookmap may have put in this cell."""
        values = [was.value] if (was := self._played.before.get(field)) and not self._new_row else []
        if self.unconfirmed:  # A write can carry other events' values along with its own.
            values += [entry.cells[field] for entry in unfolded(self.state.entries) if field in entry.cells]
        return {one for write in self.unconfirmed for one in write.fingerprints} | {
            fingerprint(field, untagged(value)) for value in values
        }

    def decide(self) -> Change | Done:
        """Raises `ProblemError` where the row is another object's, or the event's place is not known."""
        require_one_kind(self.entry, self.state.entries)
        for check in (position_clash_of, order_unknown):
            if (problem := check(self._played, self.facts, self.settings)) and problem.level == "error":
                raise ProblemError.of(problem)
        if self._played.is_barred:
            said = (notes.TEST_MODE, *self._row_warnings)
            return self._delete_stray_row() or self._clear_stray_fields() or Done("filtered", notes=said)
        if self._posts_every_event:
            return self._post()
        if self._played.is_overtaken and not (self._removes_row and not self.entry.deletes):
            return self._clear_stray_fields() or self._done("stale", (notes.DELETED_SINCE,))
        if self._removes_row:
            traits = self.settings.traits
            may_be_there = self.unconfirmed and traits.own_rows and traits.upserts  # It could not be looked for.
            if self.state.record_id is None and not may_be_there:
                return self._done("delivered", () if self._played.is_repeat else (notes.NOTHING_TO_DELETE,))
            return self._change({}, delete=True)
        if self.state.record_id is None and not self._makes_row:
            return self._no_row()
        if self.facts.is_correction and self._was_deleted_by_hand:
            return self._done("stale", (notes.MAKES_NO_ROW,))
        return self._update()

    @property
    def _makes_row(self) -> bool:
        """A deletion makes one only by showing that another event came last."""
        played = self._played
        revives = played.turns_the_row and (self._may_have_landed or not played.existed)
        return played.should_exist and (revives or not self.entry.deletes) and not self.facts.record.may_update

    @property
    def _was_deleted_by_hand(self) -> bool:
        is_missing = self._played.existed and self.state.record_id is None
        return is_missing and not (self.unconfirmed or self.settings.traits.own_rows)

    @property
    def _may_be_a_stray_row(self) -> bool:
        return not self.settings.traits.own_rows and stray_rows.is_of_a_test_event(self._played, self.unconfirmed)

    def _delete_stray_row(self) -> Change | None:
        is_stray = self._may_be_a_stray_row and self.state.made
        is_unused = is_stray and stray_rows.is_unused(self.current, self.settings, self._ours)
        return self._change({}, delete=True) if is_unused else None

    def _clear_stray_fields(self) -> Change | None:
        fields = list(filter(self._allowed, self._stray_fields)) if self.state.record_id else []
        return self._change({field: self._played.after.get(field) for field in fields}) if fields else None

    def _post(self) -> Change | Done:
        if self.entry.token in self.state.posted or self.facts.wrote_before:
            return self._done("delivered")
        if not self.entry.creates and (self.entry.in_doubt or not self.state.record_id):
            return self._no_row()
        if self.settings.mode == "create" and self.state.record_id and not self._may_have_landed:
            return self._done("filtered", (notes.ROW_EXISTS,))
        own = {field: Cell("", value, None) for field, value in self.entry.cells.items()}
        return self._change(
            {field: cell for field, cell in own.items() if self.entry.rules.get(field) is not Rule.CLEAR_OWN}
        )

    def _update(self) -> Change | Done:
        cells = {field: self._played.after.get(field) for field in self._changed_fields() if self._allowed(field)}
        cells |= {
            field: self._played.after[field]
            for field in strays.found_in(self.current, self.entry, self._outranked_fields)
        }
        for field, rule in self.entry.rules.items():
            if rule is Rule.IF_EMPTY and field in cells and self._emptied_by_hand(field):
                cells[field] = Cell(self.entry.token, self.entry.cells[field], rule)
        newest = self._played.living[-1].token == self.entry.token
        if cells or self.state.record_id is None or self.facts.former_key:
            return self._change(cells)
        if self._other_parents and self._played.living[0].token != self.entry.token:
            return self._done("filtered", (notes.still_listed(self.entry, self._other_parents),))
        if self.facts.absorbs and not self._played.is_repeat:  # The row may still hold another record's key.
            return self._change({})
        if self.settings.mode == "create" and not self._played.is_repeat:
            return self._done("filtered", (notes.ROW_EXISTS,))
        if self._played.is_repeat and (
            newest or any(cell.token == self.entry.token for cell in self._played.after.values())
        ):
            return self._done("delivered")
        if newest or self._new_row:
            return self._change({})
        return self._done("stale", (notes.OVERTAKEN,))

    def _emptied_by_hand(self, field: str) -> bool:
        unchanged = field in self._played.after and self._played.after[field] == self._played.before.get(field)
        return unchanged and not (self._new_row or self.unconfirmed) and is_blank((self.current or {}).get(field))

    def _no_row(self) -> Done:
        record = self.facts.record
        if record.filtered:
            return self._done("filtered")
        if not (record.deleted or self.facts.absorbs) and self.facts.only_key:
            return self._done("filtered", (NOTHING_TO_WRITE,))
        return self._done("filtered", (notes.MAKES_NO_ROW,))

    def _done(self, status: DoneStatus, said: tuple[Problem, ...] = ()) -> Done:
        status = "filtered" if self.facts.record.filtered else status
        return Done(status, None, self.state.record_id, self.state.url, notes=(*said, *self.warnings()))

    def warnings(self) -> tuple[Problem, ...]:
        has_row = bool(self.state.record_id)
        return (*warnings_of(self._played, self.facts, self.settings, has_row=has_row), *self._row_warnings)

    @property
    def _row_warnings(self) -> tuple[Problem, ...]:
        return (notes.ROW_MAY_REMAIN,) if self.may_leave_a_row else ()

    def tie_warnings(self) -> tuple[Problem, ...]:
        return tie_warnings_of(self._played, self.facts, self.settings)

    @property
    def times_to_replay(self) -> range | None:
        return times_to_replay(self._played, self.facts)

    @property
    def run_to_reopen(self) -> str:
        emptied = shared_rows.newest_without_values(self._played.living, self.entry)
        return emptied[1].token if emptied else ""

    def _change(self, cells: Mapping[str, Cell | None], *, delete: bool = False) -> Change:
        settings, facts = self.settings, self.facts
        values = self._values(cells)
        if settings.key_field and not delete:
            values[settings.key_field] = self.key_cell
        # A request leaves out what is absent, unless it has an earlier value to clear.
        row = {field: cell for field, cell in self._played.after.items() if not self._has_nothing_to_clear(field, cell)}
        is_first = self._new_row and settings.traits.own_rows and not self._posts_every_event
        on_behalf = cells_of_first_request(
            cells if is_first else {}, self._played.living, is_post=settings.traits.is_final
        )
        return Change(
            facts.survivor or facts.record.key or facts.row,
            values,
            self._request_token(on_behalf.values(), delete=delete),
            record_id=self.state.record_id,
            delete=delete,
            key_field=settings.key_field,
            match_field=settings.match_field,
            row=values if self._posts_every_event else self._values(row),
            mentioned=list({**self.entry.cells, **on_behalf}),
            new_options=settings.new_options,
            files=facts.files,
            former_keys=[*self.state.absorbed, *filter(None, [facts.former_key])],
            written={} if self._new_row else self._values(self._played.before),
            receipt=self.state.receipt,
            unconfirmed_marks=frozenset(mark for write in self.unconfirmed for mark in write.fingerprints),
            unconfirmed_since=self.unconfirmed_since if self._may_have_landed else None,
        )

    def _request_token(self, on_behalf: Iterable[Cell], *, delete: bool) -> str:
        is_undone = maybe_overwritten(self.entry, self.unconfirmed) and not self._posts_every_event
        anew = self.claim if self._stray_fields or is_undone else None
        corrects = self._played.is_repeat and (self.facts.wrote_before or self.facts.reads_other_events)
        return request_token(self.entry, on_behalf, delete=delete, anew=anew, corrects=corrects)

    def _values(self, cells: Mapping[str, Cell | None]) -> dict[str, Value]:
        return values_of(cells, self.entry.token, self.settings)

    def written_by(self, change: Change) -> frozenset[str]:
        """The names of the record's fields whose values, or whose withdrawals, are in `change`."""
        ids, record = self.settings.schema.bindings, self.facts.record
        values = dict.fromkeys(record.withdrawn) | record.fields
        return frozenset(name for name, value in values.items() if change.cells.get(ids[name], ABSENT) == value)

    def settled(self, record_id: str | None, url: str | None, *, created: bool = False) -> RowState:
        """The ledger once the decision has been carried out."""
        state, posted = self.state, self.state.posted
        if self._played.is_barred:
            return structs.replace(state, record_id=None, url=None, made=False) if self._delete_stray_row() else state
        if self._posts_every_event and record_id:
            posted = tuple(dict.fromkeys([*posted, self.entry.token]))[-MOST_POSTED:]
        state = self._stored(self._played.ordered, record_id, url)
        if self.settings.traits.every_event:  # Order does not count there, so the ledger keeps only the mode.
            mode = Entry("", 0, 0, "", creates=False, test_mode=self.entry.test_mode)
            state = structs.replace(state, entries=(mode,))
        return structs.replace(state, made=state.made or bool(record_id and created), posted=posted)

    def _stored(self, ordered: Sequence[Entry], record_id: str | None, url: str | None) -> RowState:
        return structs.replace(
            self.state,
            record_id=record_id,
            url=url if record_id else None,
            made=bool(record_id) and self.state.made,
            entries=pruning.ledger_of(ties.with_removed_rivals(ordered), self._played.contests),
        )
