"""Stores the members that a record's events had, and has a later event played again when an earlier one comes late."""

import re
from collections.abc import Callable, Collection, Sequence

from msgspec import structs

from hookmap.engine.record.carried_members import CarriedMembers, Route
from hookmap.engine.record.inputs import member_count
from hookmap.model.event import Event, Phase
from hookmap.model.names import split_words
from hookmap.pipeline.deliver.carry_over.continuity import Continuity
from hookmap.pipeline.deliver.carry_over.history import Past, RecordHistory
from hookmap.pipeline.deliver.carry_over.states import Earlier, RecordStates
from hookmap.pipeline.deliver.carry_over.very_late import is_very_late, not_in_history, with_dropped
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

_CHANGING = re.compile("(chang|updat)ed?|(edit|patch)(ed)?|modif(y|ied)")
_MAKING = re.compile("(creat|replac|sav)ed?|(add|insert|sync|upsert)(ed)?|new")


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
        self._continuity = Continuity(store, mapping, mappings)

    def add(
        self,
        pending: PendingRecord,
        members: CarriedMembers,
        bound: BoundMapping,
        keys_now: Callable[[], list[str]],
        in_batch: Collection[str],
        stored_under: Sequence[str] = (),
    ) -> Earlier | None:
        """The members move to the first of the record's keys. `in_batch` are the ids of its runs in this batch."""
        if not (keys := list(dict.fromkeys([*keys_now(), *stored_under]))):
            return None
        mapping, continuity = self._mapping, self._continuity
        routes = {digest(route, length=6): route for route in sorted(members.routes)}
        states = RecordStates(members, mapping.bare.dialect.absent_means == "unchanged")
        added = self._entries(pending, members)
        entry, (key, *formers) = added[0], [carried_key(mapping.id, one) for one in keys]
        at_formers = [self._store.carried_copies.revise(former, lambda same: same, save=False) for former in formers]
        left = [copy for copy in at_formers if continuity.has_kept_up(copy, members)]
        inherited = [one for copy in left for one in _of_object(copy, entry)]
        # An earlier try may have stored the copy, and got no further.
        is_new = pending.message.has_come_back or bool(stored_under)

        def with_event(copy: CarriedCopy) -> CarriedCopy:
            nonlocal is_new
            current = copy if continuity.has_kept_up(copy, members) else CarriedCopy()
            known = {one.token: one for one in (*inherited, *current.events)}.values()
            # A member that the mapping has stopped reading is no longer kept up to date.
            events = tuple(structs.replace(one, cells=along(one.cells, members.routes)) for one in known)
            noted = (pair for one in (*left, current) for pair in one.lost_until.items() if pair[0] in routes)
            lost_until, past = dict(sorted(noted)), Past([], 0)
            if members.needed and len(lost_until) < len(routes) and not entry.deletes:
                own_events = (one for each in (*at_formers, copy) for one in _of_object(each, entry))
                settled = [one for one in own_events if not (one.deletes or one.token in in_batch)]
                past = self._history(pending, bound, keys, entry.subject).whole(settled)
                lost_until = dict.fromkeys(routes, past.lost_until) | lost_until
            missed_until = self._missed_until([current, *(one for one in left if _of_object(one, entry))], past)
            # An event that is gone may have replaced the members of one that happened before it.
            replaced = {routes[mark] for mark, time in lost_until.items() if TIMELESS <= entry.time < time}
            own = structs.replace(entry, cells=along(entry.cells, members.routes - (replaced & members.needed)) or {})
            new = (*past.entries, own, *added[1:])
            kept = states.with_events(events, new, in_batch)
            if members.tested and self._wakes and (unstored := not_in_history(self._store, events, kept)):
                kept = states.with_events(events, new, {*in_batch, *unstored})
            events = kept
            is_new = is_new or events != copy.events
            return CarriedCopy(
                events=events,
                mapping_id=mapping.id,
                version=mapping.version,
                has_amounts=bool(members.amounts),
                lost_until=lost_until,
                missed_until=missed_until,
                resumed=continuity.resumed,
            )

        is_live = mapping.version == self._mappings.stored[mapping.name].number
        stored = self._store.carried_copies.revise(key, with_event, save=is_live)
        # Another worker may have changed the key meanwhile, and have put members under another one.
        if (now := keys_now()) and (now[0] != keys[0] or not set(now) <= set(keys)):
            return self.add(pending, members, bound, keys_now, in_batch, keys)
        events, not_found = list(stored.events), set[Route]()
        if members.tested and is_very_late(events, entry):
            history = self._history(pending, bound, keys, entry.subject)
            events, not_found = with_dropped(events, entry, members, history, is_replay=pending.run.replay)
        for former in formers if inherited and is_live else ():
            self._remove(former, inherited)
        # A correction tells nothing new, though its event may have been dropped from the copy.
        for late in added if is_new and is_live and self._wakes and not pending.run.is_correction else ():
            later = (one for one in states.changed_by(events, late.token) if one.token not in in_batch)
            wake_runs(self._store, key, late, {one.token: one.time for one in later})
        before_each = states.before_each(events)
        if (earlier := before_each.get(entry.token)) is None:
            return None
        losses = {routes[mark]: time for mark, time in stored.lost_until.items() if time}
        if losses or stored.missed_until:
            earlier = states.with_unknown(events, entry, before_each, losses, stored.missed_until)
        earlier = earlier._replace(lost=earlier.lost | not_found)
        if states.sends_changes and _lacks_its_start(events, entry, pending.routed.event):
            lacking = {route for route in members.needed if not members.tells_of(entry.cells, route)}
            earlier = earlier._replace(lost=earlier.lost | lacking)
        rival = states.rival_of(events, entry.token, before_each)
        return earlier._replace(rival_id=rival.event_id) if rival else earlier

    def outlasts(self, deletion: PendingRecord) -> bool:
        """Whether members from after it are stored under its key."""
        key = carried_key(self._mapping.id, deletion.newest_key)
        events = self._store.carried_copies.revise(key, lambda same: same, save=False).events
        subjects = {one.subject for one in events if one.token == deletion.run.id}
        return any(one.subject in subjects and not one.deletes for one in events)

    def _history(self, pending: PendingRecord, bound: BoundMapping, keys: Sequence[str], subject: str) -> RecordHistory:
        """Other objects' members stay under a former key."""

        def entries_of(earlier: PendingRecord) -> list[Entry]:
            entries = self._entries(earlier, members) if (members := carried_by(earlier, bound)) else []
            return [entry for entry in entries if earlier.record.key == keys[0] or entry.subject == subject]

        return RecordHistory(self._store, bound, self._continuity, pending, keys, entries_of)

    def _missed_until(self, copies: Sequence[CarriedCopy], past: Past) -> int:
        """No earlier than the events that had come by then, as their sender's clock may be ahead."""
        version = min((copy.version for copy in copies if copy.version), default=past.first_version)
        times = [copy.missed_until for copy in copies]
        if until := self._continuity.missed_until(version):
            entries = (*past.entries, *(one for copy in copies for one in copy.events))
            times += [until, *(one.time for one in entries if one.arrived[0] <= until)]
        return max(times)

    def _remove(self, key: Key, moved: Collection[Entry]) -> None:
        self._store.carried_copies.revise(
            key, lambda copy: structs.replace(copy, events=tuple(one for one in copy.events if one not in moved))
        )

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


def _of_object(copy: CarriedCopy, entry: Entry) -> list[Entry]:
    return [one for one in copy.events if one.subject == entry.subject]


def _lacks_its_start(events: Sequence[Entry], own: Entry, event: Event) -> bool:
    """A change has had an event before it, even if that has left no trace."""
    first = next(one for one in events if one.subject in ("", own.subject))
    return first.token == own.token and _has_word(event.type, _CHANGING)


def _saves(event_type: str) -> bool:
    """Whether such an event tells of its record being made or changed, and of no particular action."""
    return not event_type or _has_word(event_type, _CHANGING) or _has_word(event_type, _MAKING)


def _has_word(event_type: str, pattern: re.Pattern[str]) -> bool:
    return any(pattern.fullmatch(word.lower()) for word in split_words(event_type))
