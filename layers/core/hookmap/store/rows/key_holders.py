"""For each key that may pass from one object to another, such as an email, the objects that have ever had it."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from hookmap.store.aws.table import Table
from hookmap.store.serialize import digest


class ObjectId(NamedTuple):
    parent: str
    """Whose `ChildList` says when it had which key."""
    item: str


class KeyHolders:
    def __init__(self, table: Table) -> None:
        self._table = table

    def add(self, mapping_id: str, holders: Iterable[tuple[str, ObjectId]]) -> None:
        """Each of the `holders` comes with the mark of its key."""
        self._table.put_many({(_partition(mapping_id, mark), digest(*one)): one._asdict() for mark, one in holders})

    def of(self, mapping_id: str, mark: str, most: int) -> list[ObjectId]:
        items = self._table.query("#pk = :name", page=most, name=_partition(mapping_id, mark))
        return [ObjectId(item["parent"], item.get("item", "")) for item in islice(items, most)]


def _partition(mapping_id: str, mark: str) -> str:
    return f"HOLDERS#{digest(mapping_id, mark, length=32)}"
