"""Named structures of any size: schemas, child lists, and the data that `lookupField` reads."""

import secrets
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, unquote

from botocore.exceptions import ClientError

from hookmap.model.clock import Clock
from hookmap.store.aws.bucket import Bucket
from hookmap.store.aws.clients import error_code
from hookmap.store.aws.table import ConditionError, Item, Key, Table, sortable
from hookmap.store.revisions import compare_and_swap, revised
from hookmap.store.serialize import Shape, pack, unpack

_INLINE_BYTES = 300_000
_FOLDER = "sources/"
_UPLOAD_SECONDS = 3600
"""An object that no item names after so long was left by a crash."""


class Documents:
    """A large one is an object in the bucket. Each write makes an object of its own, and removes the one before."""

    def __init__(self, table: Table, bucket: Bucket, clock: Clock) -> None:
        self._table = table
        self._bucket = bucket
        self.clock = clock

    def get(self, key: Key, shape: type[Shape]) -> Shape | None:
        return self.revise(key, lambda item: self.open(item, shape) if item else None, lambda same: same, save=False)

    def put(self, key: Key, value: Any, rank: str) -> None:
        """Unless what is there has a higher `rank`."""
        item = {**self._item(key, pack(value)), "rank": rank}
        try:
            before = self._table.replace(key, item, "attribute_not_exists(#pk) OR #rank <= :rank", rank=rank)
            self._remove([before], kept=item)
        except ConditionError as error:
            self._remove([item], kept=error.current or {})

    def revise(
        self,
        key: Key,
        read: Callable[[Item | None], Shape],
        change: Callable[[Shape], Shape],
        *,
        save: bool = True,
        expires: int = 0,
    ) -> Shape:
        items: list[Item] = []

        def reading(item: Item | None) -> Shape:
            items.append(item or {})
            return read(item)

        def writing(document: Shape) -> Item:
            items.append(self._item(key, pack(document)) | ({"expires": expires} if expires else {}))
            return items[-1]

        stored = self._table.get(key)
        while True:
            try:
                known = revised(stored, reading)
                if not save:
                    return change(known.document)
                document = compare_and_swap(self._table, key, known, change, read=reading, write=writing).document
                self._remove(items, kept=items[-1])
                return document
            except ClientError as error:
                # Another worker may have replaced the object since its item was read.
                if error_code(error) != "NoSuchKey" or (stored := self._table.get(key)) == (items[-1] or None):
                    raise

    def open(self, item: Item, shape: type[Shape]) -> Shape:
        return unpack(item["packed"] if "packed" in item else self._bucket.get(item["object"]), shape)

    def delete(self, item: Item) -> None:
        """Raises `ConditionError` if it has been revised meanwhile."""
        condition = "#revision = :was" if "revision" in item else "attribute_not_exists(#revision)"
        self._remove([self._table.delete((item["pk"], item["sk"]), condition, was=item.get("revision"))], kept={})

    def rename_old_object(self, item: Item) -> None:
        """Release 0.1.0 named objects by their content, which does not tell whether an item still needs them."""
        key = item["pk"], item["sk"]
        if "object" in item and _owner(item["object"]) is None and (now := self._table.get(key)) == item and now:
            name = self._upload(key, self._bucket.get(item["object"]))
            self._table.update(key, "SET #object = :name", "#object = :was", name=name, was=item["object"])

    def remove_orphans(self, after: str, most: int) -> str | None:
        """Gives the name to go on after. Call only once every old object that is needed has been renamed."""
        names = self._bucket.names(_FOLDER, after, most)
        owners = {name: _owner(name) for name in names}
        items = self._table.get_many(owner[0] for owner in owners.values() if owner)
        settled = sortable(self.clock.now() - _UPLOAD_SECONDS)
        for name, owner in owners.items():
            if owner is None or (owner[1] < settled and items.get(owner[0], {}).get("object") != name):
                self._bucket.delete(name)
        return names[-1] if len(names) == most else None

    def _item(self, key: Key, packed: bytes) -> Item:
        return {"packed": packed} if len(packed) <= _INLINE_BYTES else {"object": self._upload(key, packed)}

    def _upload(self, key: Key, packed: bytes) -> str:
        name = f"{_FOLDER}{quote(key[0])}/{key[1]}/{sortable(self.clock.now())}-{secrets.token_hex(4)}"
        self._bucket.put(name, packed, expiring=False)
        return name

    def _remove(self, items: list[Item], *, kept: Item) -> None:
        for name in {item.get("object") for item in items} - {None, kept.get("object")}:
            self._bucket.delete(str(name))


def _owner(name: str) -> tuple[Key, str] | None:
    """The key of the object's item, and when the object was made."""
    match name.removeprefix(_FOLDER).split("/"):
        case [partition, sort, made]:
            return (unquote(partition), sort), made
    return None
