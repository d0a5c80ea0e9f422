"""Stores the members that a record's events had, and has a later event played again when an earlier one comes late."""

import re
from collections.abc import Callable, Collection, Sequence
from functools import cache

from msgspec import structs

from hookmap.engine.record.carried_members import CarriedMembers
from hookmap.engine.record.inputs import member_count
from hookmap.model.event import Phase
from hookmap.model.names import split_words
from hookmap.model.problem import ProblemError
from hookmap.pipeline.deliver.carry_over.history import Past, RecordHistory
from hookmap.pipeline.deliver.carry_over.states import Earlier, RecordStates
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping, LiveMapping
from hookmap.pipeline.deliver.live_mappings import MappingSet
from hookmap.pipeline.deliver.order.ordering import TIMELESS
from hookmap.pipeline.deliver.references.late_changes import wake_runs
from hookmap.pipeline.deliver.references.trimming import along
from hookmap.pipeline.deliver.units import PendingRecord
from hookmap.sources.kit.members import member, text_of
from hookmap.store.aws.table import Key
from hookmap.store.rows.carried_copies import CarriedCopy, carried_key
from hookmap.store.rows.ledger import Entry
from hookmap.store.serialize import digest
from hookmap.store.store import Store

MOST_VERSIONS = 20
_SAVING = re.compile("add(ed)?|(chang|creat|replac|sav|updat)ed?|(edit|insert|patch|sync|upsert)(ed)?|modif(y|ied)|new")


def carried_by(pending: PendingRecord, bound: BoundMapping) -> CarriedMembers | None:
    """None where the record has no other events, or each is sent on as it is."""
    record, event = pending.record, pending.routed.event
    members = None if bound.traits.is_final or pending.child.lives_on else bound.plan.carried_for(event.type)
    has_others = record.key not in (None, event.id) and (record.deleted or type(record.data) is dict)
    return members if has_others else None


class MemberHistory:
    def __init__(self, store: Store, mapping: LiveMapping, mappings: MappingSet, *, wakes: bool) -> None:
        """Without `wakes`, as in a dry run, no other run is touched."""
        self._store = store
        self._mapping = mapping
        self._mappings = mappings
        self._wakes = wakes

    def add(
        self,
        pending: PendingRecord,
        members: CarriedMembers,
        bound: BoundMapping,
        keys: Sequence[str],
        in_batch: Collection[str],
    ) -> Earlier | None:
        """The members move to the first of `keys`. `in_batch` are the ids of the record's runs in this batch."""
        mapping, needed = self._mapping, {digest(route, length=6): route for route in sorted(members.needed)}
        states = RecordStates(members, mapping.bare.dialect.absent_means == "unchanged")
        added = self._entries(pending, members)
        entry, (key, *formers) = added[0], [carried_key(mapping.id, one) for one in keys]
        left = [self._copy_at(former, members) for former in formers]
        inherited = [one for copy in left for one in copy.events if one.subject == entry.subject]
        recovered = cache(lambda: self._recovered(pending, bound, keys, entry.subject))
        # An earlier try may have stored the copy, and got no further.
        is_new = pending.message.received.receives > 1 or pending.message.suspect

        def with_event(copy: CarriedCopy) -> CarriedCopy:
            nonlocal is_new
            current = self._if_kept_up(copy, members)
            known = {one.token: one for one in (*inherited, *current.events)}.values()
            # A member that the mapping has stopped reading is no longer kept up to date.
            events = tuple(structs.replace(one, cells=along(one.cells, members.routes)) for one in known)
            noted = (pair for one in (*left, current) for pair in one.lost_until.items() if pair[0] in needed)
            lost_until, earlier = dict(sorted(noted)), list[Entry]()
            if len(lost_until) < len(needed) and not entry.deletes:
                earlier, time = recovered()
                lost_until = dict.fromkeys(needed, time) | lost_until
            # An event that is gone may have replaced the members of one that happened before it.
            outdated = {needed[mark] for mark, time in lost_until.items() if TIMELESS <= entry.time < time}
            own = structs.replace(entry, cells=along(entry.cells, members.routes - outdated) or {})
            for one in (*earlier, own, *added[1:]):
                events = states.with_event(events, one, in_batch)
            is_new = is_new or events != copy.events
            return CarriedCopy(events, mapping.id, mapping.version, bool(members.amounts), lost_until)

        is_live = mapping.version == self._mappings.stored[mapping.name].number
        stored = self._store.carried_copies.revise(key, with_event, save=is_live)
        events = stored.events
        for former in formers if inherited and is_live else ():
            self._remove(former, inherited)
        for late in added if is_new and is_live and self._wakes else ():
            later = (one for one in states.changed_by(events, late.token) if one.token not in in_batch)
            wake_runs(self._store, key, late, {one.token: one.time for one in later})
        before_each = states.before_each(events)
        if (earlier := before_each.get(entry.token)) is None:
            return None
        if losses := {needed[mark]: time for mark, time in stored.lost_until.items() if time}:
            earlier = states.with_losses(earlier, events, entry, losses)
        rival = states.rival_of(events, entry.token, before_each)
        return earlier._replace(rival_id=rival.event_id) if rival else earlier

    def _recovered(self, pending: PendingRecord, bound: BoundMapping, keys: Sequence[str], subject: str) -> Past:
        """Other objects' members stay under a former key."""

        def entries_of(earlier: PendingRecord) -> list[Entry]:
            entries = self._entries(earlier, members) if (members := carried_by(earlier, bound)) else []
            return [entry for entry in entries if earlier.record.key == keys[0] or entry.subject == subject]

        return RecordHistory(self._store, bound, self._has_heard_all_since).besides(pending, keys, entries_of)

    def _copy_at(self, key: Key, members: CarriedMembers) -> CarriedCopy:
        return self._if_kept_up(self._store.carried_copies.revise(key, lambda same: same, save=False), members)

    def _remove(self, key: Key, moved: Collection[Entry]) -> None:
        self._store.carried_copies.revise(
            key, lambda copy: structs.replace(copy, events=tuple(one for one in copy.events if one not in moved))
        )

    def _if_kept_up(self, copy: CarriedCopy, members: CarriedMembers) -> CarriedCopy:
        """A version that carried nothing over has let events pass unrecorded."""

        def carries(one: LiveMapping) -> bool:
            # Only a schema shows that a field is such an amount.
            return one.bare.carries_members or not members.amounts.isdisjoint(one.model.fields)

        return copy if self._has_heard_all_since(copy.version, carries) else CarriedCopy()

    def _entries(self, pending: PendingRecord, members: CarriedMembers) -> list[Entry]:
        """Its own, and then its object's deletion, if that came first and could not find the key."""
        record, event, removal = pending.record, pending.routed.event, pending.child.removal
        # Under the mapping's own key, several objects may share a row, and one's members are not another's.
        own_id = record.parent or text_of(member(record.data, "id"))
        own_id = own_id if self._mapping.model.has_own_key and own_id != event.id else ""
        dialect, has_an_id = self._mapping.bare.dialect, own_id or not self._mapping.model.has_own_key
        kind = dialect.object_kind(event.type)
        # A kind that is only guessed from the event's type does not make two objects of one id.
        is_guessed = not dialect.kind(event.type) and dialect.record(event.type) == dialect.record("")
        subject = digest("" if is_guessed and has_an_id else kind, own_id, length=6)

        def deletion(order: Entry, token: str) -> Entry:
            ending = structs.replace(order, token=token, phase=Phase.DELETED, creates=False, deletes=True, parent=None)
            return structs.replace(ending, subject=subject if record.parent else "", id_kind=kind)

        if record.deleted:
            return [deletion(removal or pending.order, pending.run.id)]
        own = structs.replace(
            pending.order,
            token=pending.run.id,
            subject=subject,
            id_kind=kind,
            cells=along(record.data, members.routes),
            size=member_count(record.data, (event.type, event.id, record.key)),
            abridged=event.abridged,
            kind="" if event.abridged or _saves(event.type) else "action",
        )
        return [own, deletion(removal, removal.token)] if removal and removal.phase == Phase.DELETED else [own]

    def _has_heard_all_since(self, version: int, also: Callable[[LiveMapping], bool] = lambda one: True) -> bool:
        """Whether the versions in between took the same events."""
        mapping = self._mapping
        between = range(version + 1, mapping.version) if version else ()
        versions = (self._mappings.version(mapping.name, number) for number in between)
        keep_up = (one.model.source == mapping.model.source and also(one) for one in versions)
        try:
            return len(between) <= MOST_VERSIONS and all(keep_up)
        except ProblemError:
            return False


def _saves(event_type: str) -> bool:
    """Whether such an event tells of its record being made or changed, and of no particular action."""
    return not event_type or any(_SAVING.fullmatch(word.lower()) for word in split_words(event_type))
