"""For each key that may pass from one object to another, such as an email, the objects that have ever had it."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from hookmap.store.aws.table import Key, Table
from hookmap.store.serialize import digest

LEFT = "left"


class ObjectId(NamedTuple):
    """In digests, so that what referred to a person does not pass to another when their id is erased."""

    list_name: str
    """Of the `ChildList` that has its timeline."""
    item: str
    subject: str
    parent: str


class Holding(NamedTuple):
    holder: ObjectId
    how: str
    """`LEFT`, or else a digest of the key as the object spelt it."""


class KeyHolders:
    """A key goes by a `name`, which is unique among those of all mappings."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def add(self, holdings: Iterable[tuple[str, Holding]]) -> None:
        items = {_key(name, one): {**one.holder._asdict(), "how": one.how} for name, one in holdings}
        self._table.put_many(items)

    def of(self, name: str, most: int) -> list[Holding]:
        items = islice(self._table.query("#pk = :name", page=most, name=f"HOLDERS#{name}"), most)
        return [Holding(ObjectId(*(item[part] for part in ObjectId._fields)), item["how"]) for item in items]


def _key(name: str, holding: Holding) -> Key:
    return f"HOLDERS#{name}", digest(holding.holder.subject, holding.how)
