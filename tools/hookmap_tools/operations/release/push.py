"""Making a folder of mappings the next versions on a stack."""

import secrets
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from msgspec import structs

from hookmap.model import jsontext
from hookmap.model.problem import Problem
from hookmap.model.schema import Schema
from hookmap.pipeline.outlines import update_outlines
from hookmap.project.load import LoadedMapping, Project
from hookmap.store.aws.clients import AWS_ERRORS
from hookmap.store.mappings.catalog import Catalog, Listing
from hookmap.store.mappings.versions import Version
from hookmap_tools.operations.release.conflicts import (
    checkout_of,
    connection_edits,
    refuse_if_behind,
    refuse_if_connection_behind,
    refuse_if_lookalike,
    renamed_from,
)
from hookmap_tools.operations.release.understood import require_understood
from hookmap_tools.operations.release.versions import (
    MappingChange,
    diff_of,
    live_version,
    operator,
    require_connections,
)
from hookmap_tools.operations.stack import Stack


@dataclass(frozen=True, slots=True)
class PushPlan:
    """Holds only for the revision of the catalog that it was made from."""

    catalog: Catalog
    changes: list[MappingChange]
    connections_diff: list[str] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    affected: list[str] = field(default_factory=list)
    """The mappings whose records may change: by a new version, or by a connection's settings."""

    @property
    def empty(self) -> bool:
        return not (self.changes or self.connections_diff)


def plan_push(
    stack: Stack, project: Project, names: Collection[str] = (), *, prune: bool = False, force: bool = False
) -> PushPlan:
    """What has no file stays on the stack unless `prune` is set, since it may be a colleague's."""
    stack.require_own_environment()
    catalog, checkout = stack.store.catalog(), checkout_of(project.directory)
    live = {name: live_version(stack, listing) for name, listing in catalog.mappings.items()}
    fileless = {name: version for name, version in live.items() if name not in project.mappings}
    changes = []
    for mapping in map(project.mapping, dict.fromkeys(names or project.mappings)):
        if before := live.get(mapping.name):
            if before.text.splitlines() == mapping.text.splitlines():
                continue
        elif before := renamed_from(mapping, fileless.values()):
            del fileless[before.name]
            if not (force or prune):
                refuse_if_lookalike(mapping, before, checkout)
        if before and not force:
            refuse_if_behind(stack, mapping, before, checkout)
        changes.append(_change(mapping, before, catalog, stack.store.clock.now(), checkout))
    if prune:
        changes += [MappingChange(name, "removed", version, None) for name, version in fileless.items()]
    connections = project.connections if prune else {**catalog.connections, **project.connections}
    replaced = {change.before.name for change in changes if change.before}
    untouched = [version for name, version in live.items() if name not in replaced]
    for version in untouched:
        require_connections(version, catalog.connections, connections)
    altered = {name for name, settings in catalog.connections.items() if connections.get(name) != settings}
    changed = {name: settings for name, settings in connections.items() if catalog.connections.get(name) != settings}
    if not force:
        for name, settings in changed.items():
            refuse_if_connection_behind(catalog, name, settings, checkout)
    if stack.is_deployed:
        require_understood(stack, (change.after for change in changes if change.after), connections, changed)
    edits = connection_edits(catalog, connections, stack.store.clock.now(), checkout)
    return PushPlan(
        _applied(changes, replace(catalog, connections=connections, connection_edits=edits)),
        changes,
        diff_of(_spelled(catalog.connections), _spelled(connections), "connections", "connections"),
        [] if prune else list(_leftovers(fileless, catalog.connections.keys() - project.connections.keys())),
        [change.name for change in changes if change.after] + [one.name for one in untouched if _uses(one, altered)],
    )


def _change(
    mapping: LoadedMapping, before: Version | None, catalog: Catalog, now: float, checkout: str
) -> MappingChange:
    """A name that comes back after its removal carries on with its old id, and so with its history."""
    was = catalog.everything().get(before.name if before else mapping.name) or Listing(secrets.token_hex(4), 0)
    pulled = mapping.schema and Schema(mapping.schema.id, bindings=mapping.plan.schema.bindings)
    after = Version(
        was.id, was.version + 1, mapping.name, mapping.text, mapping.data, now, operator(), "", pulled, checkout
    )
    if before is None:
        return MappingChange(mapping.name, "new", None, structs.replace(after, follows_removal=was.version > 0))
    return MappingChange(mapping.name, "changed" if before.name == mapping.name else "renamed", before, after)


def _applied(changes: Iterable[MappingChange], catalog: Catalog) -> Catalog:
    listings, retired = dict(catalog.mappings), dict(catalog.retired)
    for change in changes:
        was = listings.pop(change.before.name) if change.before else None
        retired.pop(change.name, None)
        if after := change.after:
            listings[change.name] = Listing(after.mapping_id, after.number, paused=bool(was and was.paused))
        elif was:
            retired[change.name] = was
    return replace(catalog, mappings=listings, retired=retired)


def publish(stack: Stack, plan: PushPlan) -> None:
    if not plan.empty:
        now = stack.store.clock.now()  # The plan may have waited long for a yes.
        versions = [structs.replace(change.after, pushed=now) for change in plan.changes if change.after]
        stack.store.versions.publish(plan.catalog, versions)
    with suppress(*AWS_ERRORS):  # The push has happened, and a mapping works without its outline.
        update_outlines(stack.store, plan.catalog)


def push(stack: Stack, project: Project, *, prune: bool = True) -> PushPlan:
    """Make the stack run exactly this project, with no questions asked."""
    plan = plan_push(stack, project, prune=prune, force=True)
    publish(stack, plan)
    return plan


def _uses(version: Version, connections: set[str]) -> bool:
    return any(version.data[end]["connection"] in connections for end in ("source", "destination"))


def _spelled(connections: dict[str, dict[str, Any]]) -> str:
    return "\n".join(
        f"{name}: {jsontext.dumps(dict(sorted(settings.items()))).decode()}"
        for name, settings in sorted(connections.items())
    )


def _leftovers(mappings: Iterable[str], connections: Iterable[str]) -> Iterator[Problem]:
    for kind, names in (("mapping", mappings), ("connection", connections)):
        for name in sorted(names):
            message = f"The {kind} {name} is on the stack but not in these files, and stays."
            yield Problem("not_in_files", message, "to remove it, push with --prune", "warning")
