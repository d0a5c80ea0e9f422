"""Small items that tie records together: keys that share a row, and who waits for whom."""

from collections.abc import Iterable
from itertools import islice

from msgspec import Struct, convert, structs

from hookmap.store.aws.table import ONLY, ConditionError, Key, Table
from hookmap.store.serialize import digest


def _partition(kind: str, *parts: str) -> str:
    return f"{kind}#{digest(*parts, length=32)}"


class Aliases:
    """Names that lead to one short text: a row's key under `matchOn`, a ledger's key field, or when a link began."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def get(self, scope: str, name: str) -> str | None:
        item = self._table.get(self._key(scope, name))
        return item["key"] if item else None

    def settle(self, scope: str, name: str, key: str, *, instead_of: str = "") -> str:
        """Point `name` at `key` unless someone was first. Gives where it points now."""
        try:
            self._table.put(
                self._key(scope, name), {"key": key}, "attribute_not_exists(#pk) OR #key = :was", was=instead_of
            )
        except ConditionError as error:
            return str(error.current["key"]) if error.current else key
        return key

    def _key(self, scope: str, name: str) -> Key:
        return _partition("ALIAS", scope, name), ONLY


class Linker(Struct, frozen=True):
    """A record whose row links to another's. Its ledger says how, so it needs neither a run nor an event."""

    mapping_id: str
    mapping: str
    connection: str
    key: str


class Dependents:
    """Those that are taken up again when something happens to another mapping's record."""

    def __init__(self, table: Table, kind: str) -> None:
        self._table = table
        self._kind = kind

    def add(self, records: Iterable[tuple[str, str]], name: str, linker: Linker | None, expires: int | None) -> None:
        """`records` are those that it depends on, each as its mapping's id and its key."""
        item = {**(structs.asdict(linker) if linker else {}), "expires": expires}
        self._table.put_many({(self.partition(*record), name): item for record in records})

    def partition(self, mapping_id: str, key: str) -> str:
        return _partition(self._kind, mapping_id, key)

    def page(self, partition: str, after: str, most: int) -> dict[str, Linker | None]:
        items = self._table.query("#pk = :name AND #sk > :after", page=most, name=partition, after=after or "!")
        return {item["sk"]: convert(item, Linker) if "key" in item else None for item in islice(items, most)}

    def move(self, partition: str, to: str) -> None:
        items = list(self._table.partition(partition))
        self._table.put_many({(to, item["sk"]): item for item in items})
        self.forget(partition, (item["sk"] for item in items))

    def forget(self, partition: str, names: Iterable[str]) -> None:
        self._table.delete_many((partition, name) for name in names)
