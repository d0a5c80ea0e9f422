"""What one event shows of its parent's list, or of its own object's key. Pure."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import dataclass

from hookmap.model.event import Event
from hookmap.model.meaning import Extent
from hookmap.model.record import Record
from hookmap.pipeline.deliver.child_lists import gaps
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.store.rows.child_lists import ITS_OWN


@dataclass(frozen=True, slots=True)
class Listing:
    keys: Sequence[str]
    written: Collection[str]
    """Those that the filters do not keep from being written."""
    sent: Sequence[Record] | None
    """As `gaps.records_as_sent` gives them."""
    keys_sent: Set[str]
    """With those of the items that an erasure has taken out."""
    extent: Extent | None
    is_deletion: bool
    is_whole: bool
    removes: bool
    """Whether rows go with their items."""
    follows_keys: bool
    follows_items: bool
    items: Mapping[str, str]
    """By id, the keys of the followed items that are written, and so take their rows along."""
    keys_seen: Mapping[str, str]
    """With those that are held back; or its own key, by `ITS_OWN`."""

    @property
    def is_complete(self) -> bool:
        return self.is_deletion or (self.is_whole and self.sent is not None)

    @property
    def held_back(self) -> list[str]:
        """As `absences` takes them."""
        has_timelines = self.follows_items or self.follows_keys
        return [key for key in self.keys if key not in self.written] if self.removes and not has_timelines else []


def is_sent_whole(extent: Extent | None) -> bool:
    """A cut list is judged by a whole one, and a source that says when it cuts a list otherwise sends it whole."""
    return extent in (Extent.WHOLE, Extent.CUT)


def listing_of(bound: BoundMapping, event: Event, records: Sequence[Record], *, is_own: bool) -> Listing | None:
    """None where it bears on no row. An event that `is_own` is not of an object that the parent has absorbed since."""
    model, plan, source = bound.mapping.model, bound.mapping.bare, bound.mapping.model.source
    if source.on_removed == "keep" and not source.delete_on:
        return None
    keys, extent = [record.key for record in records if record.key is not None], plan.extent(event)
    deleted = any(record.deleted for record in records)
    # A key that could not be read, or that the event's id stands in for, may be any member's.
    sent = [] if deleted else gaps.records_as_sent(plan, event)
    keys_sent = {*keys, *(record.key for record in sent or () if record.key)}
    stand_ins = any(key.startswith((f"{event.id}:", f"{(event.as_sent or event).id}:")) for key in keys_sent)
    are_keyed = len(keys) == len(gaps.without_gaps(records)) and not stand_ins
    whole = extent in (Extent.WHOLE, Extent.UNKNOWN) and are_keyed
    if not (keys or whole or deleted or event.merged_keys) or (stand_ins and not source.delete_on):
        return None
    written = [one for one in records if not (one.filtered and model.on_filtered == "keep")]
    follows_keys, follows_items = bound.follows_keys(event), bound.follows_item_keys(event)
    items = _unshared(_keys_by_item(written)) if follows_items else {}
    own_key = {ITS_OWN: keys[0]} if len(keys) == 1 and not deleted and follows_keys and is_own else {}
    removes_by_default = source.on_removed is None and bool(source.delete_on) and is_sent_whole(extent)
    return Listing(
        keys=keys,
        written={one.key for one in written if one.key},
        sent=sent,
        keys_sent=keys_sent,
        extent=extent,
        is_deletion=deleted,
        is_whole=whole,
        removes=source.on_removed == "delete" or removes_by_default,
        follows_keys=follows_keys,
        follows_items=follows_items,
        items=items,
        keys_seen=own_key or _keys_by_item(records if follows_items and not deleted else ()) | items,
    )


def _unshared(keys: Mapping[str, str]) -> dict[str, str]:
    counts = Counter(keys.values())
    return {item: key for item, key in keys.items() if counts[key] == 1}


def _keys_by_item(records: Sequence[Record]) -> dict[str, str]:
    counts = Counter(one.item_id for one in records)
    return {one.item_id: one.key for one in records if one.item_id and one.key and counts[one.item_id] == 1}
