"""Numbered versions of mappings. A version never changes once it is written."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from msgspec import DecodeError, Struct

from hookmap.model.problem import ProblemError
from hookmap.model.schema import Schema
from hookmap.store.aws.table import ConditionError, Key, Table
from hookmap.store.mappings.catalog import CATALOG_KEY, Catalog, Listing
from hookmap.store.serialize import pack, unpack

MOST_AT_ONCE = 99
"""A transaction takes 100 items, and one is the catalog."""


class Version(Struct, frozen=True):
    mapping_id: str
    number: int
    name: str
    text: str
    """The file as it was pushed."""
    data: dict[str, Any]
    pushed: float
    by: str
    note: str = ""
    pulled: Schema | None = None
    """The table's id and the bindings, from the schema file that it was checked against."""
    checkout: str = ""
    """A digest of the folder that it was pushed from."""
    follows_removal: bool = False
    """Until it was pushed, the mapping had been removed, and so took no events."""


def _key(mapping_id: str, number: int) -> Key:
    return f"MAPPING#{mapping_id}", f"{number:06d}"


class Versions:
    def __init__(self, table: Table) -> None:
        self._table = table

    def get(self, mapping_id: str, number: int) -> Version | None:
        item = self._table.get(_key(mapping_id, number))
        return unpack(item["packed"], Version) if item else None

    def get_many(self, listings: Iterable[Listing]) -> dict[Listing, Version]:
        """Without those that cannot be unpacked."""
        keys = {_key(listing.id, listing.version): listing for listing in listings}
        found = {}
        for key, item in self._table.get_many(keys).items():
            with suppress(DecodeError, zlib.error):
                found[keys[key]] = unpack(item["packed"], Version)
        return found

    def newest_first(self, mapping_id: str) -> Iterator[Version]:
        return (
            unpack(item["packed"], Version) for item in self._table.partition(_key(mapping_id, 0)[0], backwards=True)
        )

    def publish(self, catalog: Catalog, versions: Sequence[Version] = ()) -> Catalog:
        """Make `catalog` the live one, unless someone has changed the revision that it was made from."""
        if len(versions) > MOST_AT_ONCE:
            message = f"{len(versions)} mappings changed, and one push takes {MOST_AT_ONCE}."
            raise ProblemError("too_many_mappings", message, fix="push them by name, some at a time")
        published = replace(catalog, revision=catalog.revision + 1)
        new = "attribute_not_exists(#pk)"
        items = [(_key(version.mapping_id, version.number), {"packed": pack(version)}, new) for version in versions]
        try:
            self._table.put_together(
                [*items, (CATALOG_KEY, published.to_item(), f"{new} OR #revision = :revision")],
                revision=catalog.revision,
            )
        except ConditionError:
            message = "Someone else changed the stack's mappings just now, so nothing was changed."
            raise ProblemError("push_conflict", message, fix="see `hookmap versions`, then try again") from None
        return published
