"""The numbered versions of a stack's mappings, and going back to one."""

import difflib
import getpass
import socket
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

from msgspec import structs

from hookmap.model.problem import ProblemError
from hookmap.pipeline.replay import mapping_id_of
from hookmap.store.mappings.catalog import Catalog, Listing
from hookmap.store.mappings.versions import Version
from hookmap_tools.operations.release.understood import require_understood
from hookmap_tools.operations.stack import Stack


@dataclass(frozen=True, slots=True)
class MappingChange:
    name: str
    kind: Literal["new", "changed", "renamed", "removed"]
    before: Version | None
    after: Version | None

    @property
    def diff(self) -> list[str]:
        labels = (f"{one.name} version {one.number}" if one else "nothing" for one in (self.before, self.after))
        return diff_of(self.before.text if self.before else "", self.after.text if self.after else "", *labels)


def diff_of(before: str, after: str, old_label: str, new_label: str) -> list[str]:
    return list(difflib.unified_diff(before.splitlines(), after.splitlines(), old_label, new_label, lineterm="", n=2))


def operator() -> str:
    try:
        return f"{getpass.getuser()}@{socket.gethostname()}"
    except (OSError, KeyError):  # A container's user may have no name.
        return socket.gethostname()


def live_version(stack: Stack, listing: Listing) -> Version:
    version = stack.store.versions.get(listing.id, listing.version)
    assert version, "the catalog and its versions are written together"
    return version


def versions_of(stack: Stack, name: str) -> Iterator[Version]:
    return stack.store.versions.newest_first(mapping_id_of(stack.store, name))


def listing_of(stack: Stack, name: str) -> tuple[Catalog, Listing]:
    mapping_id_of(stack.store, name)
    catalog = stack.store.catalog()
    if name not in catalog.mappings:
        raise ProblemError("no_such_mapping", f"The mapping {name} has been removed.", fix="push it again")
    return catalog, catalog.mappings[name]


def version_of(stack: Stack, name: str, number: int) -> Version:
    version = stack.store.versions.get(mapping_id_of(stack.store, name), number)
    if version is None:
        raise ProblemError("no_such_version", f"{name} has no version {number}.", fix=f"see `hookmap versions {name}`")
    return version


def require_connections(version: Version, were: dict[str, dict[str, Any]], are: dict[str, dict[str, Any]]) -> None:
    for name in (version.data[end]["connection"] for end in ("source", "destination")):
        if name not in are or are[name]["type"] != were.get(name, are[name])["type"]:
            message = f"Version {version.number} of {version.name} needs the connection {name} as it was."
            raise ProblemError("no_such_connection", message, fix="put it back, or push that mapping's change too")


def rollback(stack: Stack, name: str, number: int | None = None) -> MappingChange:
    """An earlier version becomes the next one, so that numbers only ever rise."""
    catalog, listing = listing_of(stack, name)
    number = listing.version - 1 if number is None else number
    if not 0 < number < listing.version:
        message = f"{name} is at version {listing.version}, and can go back only to an earlier one."
        raise ProblemError("no_such_version", message, fix=f"see `hookmap versions {name}`")
    earlier = version_of(stack, name, number)
    require_connections(earlier, catalog.connections, catalog.connections)
    after = structs.replace(
        earlier,
        number=listing.version + 1,
        name=name,
        data={**earlier.data, "name": name},
        pushed=stack.store.clock.now(),
        by=operator(),
        checkout="",
        follows_removal=False,
        note=f"rolled back to version {number}",
    )
    if stack.is_deployed:
        require_understood(stack, [after], catalog.connections, {})
    listings = {**catalog.mappings, name: replace(listing, version=after.number)}
    stack.store.versions.publish(replace(catalog, mappings=listings), [after])
    return MappingChange(name, "changed", live_version(stack, listing), after)
