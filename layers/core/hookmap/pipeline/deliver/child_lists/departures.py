"""Which rows have left the list that they were expanded from, and what becomes of them. Pure."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from msgspec import structs

from hookmap.model.problem import Problem
from hookmap.pipeline.deliver.child_lists import gaps
from hookmap.pipeline.deliver.child_lists.late_lists import IN_TIME, LateList, of_late_list
from hookmap.pipeline.deliver.child_lists.listing import Listing, is_sent_whole
from hookmap.pipeline.deliver.child_lists.parent_deletion import (
    deletion_since,
    other_keys_to_tell,
)
from hookmap.pipeline.deliver.compiled_mapping import LiveMapping
from hookmap.pipeline.deliver.order import ordering, ties
from hookmap.pipeline.deliver.units import RoutedEvent
from hookmap.store.rows.child_lists import ChildList
from hookmap.store.rows.ledger import NOT_RECORDED, Entry
from hookmap.store.runs import run_id

_MAY_BE_THE_HOOKS = Problem(
    "ambiguous_parent",
    "Lists with no item in common have come under the body's id, which may be the hook's own, so they remove no row.",
    "set source.parent to the path of the parent's id, which may be $.id",
    "warning",
)
_KEY_PASSED_ON = Problem(
    "key_changed",
    "A key has passed from one item of the list to another. Rows stay with their keys, so this one's item has another.",
    "if what people typed in this row was about its former item, move it to that item's row",
    "warning",
)


@dataclass(frozen=True, slots=True)
class Departures:
    """The keys that the parent's newest list lacks, as far as this event has to handle them."""

    keys: Sequence[str]
    removal: Entry | None
    """What takes each of them out of its row's ledger. None where their rows are kept."""
    warning: Problem | None
    adds_back: bool
    """Whether an older list may still make a row for one of them."""
    disputed: Mapping[str, Problem] = field(default_factory=dict)
    """A warning for each key whose row is in doubt, as where only one of two tied lists has it."""
    arrived: tuple[int, int] | None = None
    """The event's first arrival as stored with the list. Its rows have to be ordered by the same one."""
    if_written: Collection[str | None] = ()
    """Those of the `keys` whose rows may be another's: the parent was held back there, or came after its deletion."""
    late: LateList = IN_TIME


def departures_of(
    listed: ChildList, listing: Listing, event: Entry, parent: str, routed: RoutedEvent, mapping: LiveMapping
) -> Departures | None:
    """The `event` is in `listed` already. None where no row is affected."""
    if listed.merged_into:
        return None
    if listed.mixed:
        return Departures((), None, None, adds_back=True, disputed=dict.fromkeys(listing.keys, _MAY_BE_THE_HOOKS))
    if ordering.is_shut_out(listed.events, event):
        return None
    is_in_doubt = listing.is_whole and not listing.is_complete and mapping.model.source.on_removed != "keep"
    doubts = gaps.doubts_about(listed, event) if is_in_doubt else {}
    doubts |= {key: _KEY_PASSED_ON for key, event_id in listed.parted.items() if event_id == routed.event.id}
    if not ordering.since_deletion(listed.events)[0].deletes:
        return Departures((), None, None, adds_back=True, disputed=doubts) if doubts else None
    departures = _since_last_whole_list(listed, listing, event, parent, routed, mapping)
    stored = next((one for one in listed.events if one.token == event.token), None)
    if stored is None or stored.arrived == NOT_RECORDED or routed.arrival.is_snapshot:
        return replace(departures, disputed=doubts)
    disputed = _disputed(listed.events, stored) if listing.removes else {}
    return replace(departures, disputed=doubts | disputed, arrived=stored.arrived)


def _since_last_whole_list(
    listed: ChildList, listing: Listing, event: Entry, parent: str, routed: RoutedEvent, mapping: LiveMapping
) -> Departures:
    redone = (run for run in routed.message.redo_runs.values() if run.departure)
    retried = [
        run.key for run in redone if run.id == run_id(mapping.id, run.key, routed.arrival.connection, routed.event.id)
    ]
    left = [key for key, event_id in listed.left.items() if event_id == routed.event.id]
    present = {*listed.members, *(key for item, key in listing.items.items() if item in listed.item_keys)}
    keys = [key for key in dict.fromkeys([*listing.keys, *left, *retried]) if key and key not in present]
    last_whole, deletion = ordering.since_deletion(listed.events)[0], deletion_since(listed.events, event)
    if not (listing.removes or listing.is_deletion or deletion or not last_whole.creates):
        unset = mapping.model.source.on_removed is None
        return Departures(keys, None, _kept(parent) if unset else None, not (unset and is_sent_whole(listing.extent)))
    removal = structs.replace(deletion or last_whole, cells={}, creates=False, parent=parent)
    others = other_keys_to_tell(listed, deletion, event) if deletion else []
    # Nothing says any longer whether the key of a run that is played again was ever written.
    if_written = {*others, *(retried if listing.is_deletion and listing.follows_keys else ())} - {*listing.keys, *left}
    is_a_list = listing.removes and not (listing.is_deletion or deletion)
    late = of_late_list(listed, event, listing.written, parent) if is_a_list else IN_TIME
    return Departures([*keys, *others], removal, None, adds_back=False, if_written=if_written, late=late)


def _disputed(events: Sequence[Entry], own: Entry) -> dict[str, Problem]:
    if any(one.confirmed and ordering.at_one_moment(one, own) for one in events):
        return {}
    return {
        key: ties.by_arrival(rival.event_id, ties.EXISTENCE)
        for rival in ordering.rivals(events, own)
        for having, lacking in ((own, rival), (rival, own))
        for key in having.cells
        if lacking.deletes and key not in lacking.cells
    }


def _kept(parent: str) -> Problem:
    return Problem(
        "left_its_list",
        f"This record is no longer in the list of {parent}, and its row was kept.",
        "delete the row by hand, or set source.onRemoved to delete or keep",
        "warning",
    )
