"""Leads from a key to the timelines of one mapping's objects that have had it."""

from collections.abc import Iterator

from hookmap.pipeline.deliver.child_lists.sightings import mark_of, turns_of
from hookmap.pipeline.deliver.units import holder_id_of, subject_of
from hookmap.store.rows.child_lists import NO_KEY, ChildList, list_name
from hookmap.store.rows.key_holders import LEFT, Holding, ObjectId
from hookmap.store.serialize import digest
from hookmap.store.store import Store

MOST_HOLDERS = 20
"""A key that more have had is a placeholder, such as none@example.com, and means its row."""
_MOST_HOLDINGS = 4 * MOST_HOLDERS


class HolderIndex:
    def __init__(self, store: Store, scope: str, mapping_id: str) -> None:
        self._store = store
        self._scope = scope
        self._mapping_id = mapping_id

    def update(self, parent: str, before: ChildList, after: ChildList) -> None:
        """Call before the list is stored, which would hide from a second try what is new."""
        new = sorted(set(_facts_in(after)) - set(_facts_in(before)))
        self._store.key_holders.add(
            (self._name(mark), Holding(self.id_of(parent, item), how)) for mark, item, how in new
        )

    def of(self, mark: str) -> list[Holding] | None:
        """None for a placeholder."""
        holdings = self._store.key_holders.of(self._name(mark), _MOST_HOLDINGS + 1)
        is_placeholder = len(holdings) > _MOST_HOLDINGS or len({one.holder for one in holdings}) > MOST_HOLDERS
        return None if is_placeholder else holdings

    def _name(self, mark: str) -> str:
        return digest(self._scope, self._mapping_id, mark, length=32)

    def id_of(self, parent: str, item: str) -> ObjectId:
        name = list_name(self._scope, self._mapping_id, parent)
        return ObjectId(name, item, subject_of(holder_id_of(parent, item)), subject_of(parent))


def _facts_in(listed: ChildList) -> Iterator[tuple[str, str, str]]:
    """Each as the mark of a key, the id of an item, and what `Holding.how` says."""
    for item, timeline in listed.timelines.items():
        yield from ((mark_of(key), item, digest(key, length=8)) for key in timeline.keys)
        marks = [one.mark for one in turns_of(timeline.sightings)]
        is_deleted = marks[-1] == NO_KEY and not listed.merged_into
        yield from ((mark, item, LEFT) for mark in marks[: -2 if is_deleted else -1] if mark != NO_KEY)
