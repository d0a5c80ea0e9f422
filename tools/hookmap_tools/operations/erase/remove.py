"""Removes what was found. What leads to the rest goes last, so that a second try finds all that the first left."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

from msgspec import structs

from hookmap.model.gaps import ERASED
from hookmap.pipeline.alerts.failures import without_values_of
from hookmap.pipeline.deliver.erased.outdated_rows import ROW_OUTDATED
from hookmap.pipeline.deliver.units import in_parallel
from hookmap.pipeline.erasure.screen import EMPTIED
from hookmap.store.alerts import AlertState
from hookmap.store.aws.bucket import folder_of
from hookmap.store.aws.table import ONLY, ConditionError, Item
from hookmap.store.rows.ledger import FORGOTTEN, state_in
from hookmap.store.runs import RECORD_DIGITS, Run
from hookmap.store.serialize import pack, unpack
from hookmap.store.store import Store
from hookmap_tools.operations.erase.cutter import Cutter
from hookmap_tools.operations.erase.find import Found, FoundEvent, kind_of, pages_of
from hookmap_tools.operations.erase.values import Values

_SHARED = ("CHANGES", "CHILDREN", "SCHEMA", "SHAPE", "TYPES")
"""Kinds of item that are about many records or people, and so lose only a part."""
_GONE = object()


def remove(store: Store, values: Values, found: Found) -> bool:
    """False where a worker changed something meanwhile."""
    if not all(in_parallel(lambda item: _remove_item(store, values, item, found.runs), found.items.values())):
        return False
    if not all(in_parallel(lambda run: store.runs.put(_emptied(run, values, found)), found.runs.values())):
        return False
    in_parallel(lambda event: _remove_event(store, event, found.objects), found.events)
    rewritten = {folder_of(event.arrival.id) + "body" for event in found.events if event.rest is not None}
    queued, cutter = found.queued_bodies, Cutter(store, values)
    for name in found.objects - rewritten:
        if name in queued:
            _shorten_queued_body(store, cutter, name)
        else:
            store.bucket.delete(name)
    return True


def _shorten_queued_body(store: Store, cutter: Cutter, name: str) -> None:
    """Its message cannot be seen, and may still come."""
    with suppress(store.aws.s3.exceptions.NoSuchKey):
        rest = cutter.rest_of_unknown(store.bucket.get(name))
        store.bucket.put(name, rest or EMPTIED)


def _emptied(run: Run, values: Values, found: Found) -> Run:
    """The run stays, since that is how a repeat is known, and its link leads to the row in the destination."""

    def unless_theirs(text: str | None) -> str | None:
        return None if text is None or values.in_text(text) else text

    is_open, row = run.status in ("failed", "waiting"), found.rows.get(run.id[:RECORD_DIGITS])
    # A record that has written no row may still share one, or have it under a former key.
    is_outdated = is_open or any(problem.code == ROW_OUTDATED.code for problem in run.problems)
    linked = row if is_open and row else run
    return Run(
        id=run.id,
        status="discarded" if is_open else run.status,
        mapping_id=run.mapping_id,
        mapping=run.mapping,
        version=run.version,
        key=unless_theirs(run.key),
        connection=run.connection,
        arrival_id=run.arrival_id,
        event_id="(erased)" if values.in_text(run.event_id) else run.event_id,
        event_type=unless_theirs(run.event_type) or "",
        event_time=run.event_time,
        started=run.started,
        updated=run.updated,
        revision=run.revision + 1,
        problems=(ROW_OUTDATED, ERASED) if is_outdated else (ERASED,),
        action=run.action,
        record_id=unless_theirs(linked.record_id),
        url=unless_theirs(linked.url),
    )


def _remove_event(store: Store, event: FoundEvent, holding: set[str]) -> None:
    arrival, key = event.arrival, (f"EVENT#{event.arrival.id}", ONLY)
    if event.rest is None:
        names = [name for page in pages_of(store, folder_of(arrival.id)) for name in page]
        for name in set(names) - holding:
            store.bucket.delete(name)
        store.table.delete(key)
    else:
        store.arrivals.replace_body(arrival, event.rest)


def _remove_item(store: Store, values: Values, item: Item, run_ids: Collection[str]) -> bool:
    key, kind, rest = (item["pk"], item["sk"]), kind_of(item), None
    if kind == "ROW" and "owner" in item and item["until"] > store.clock.now():
        return False
    if kind == "ROW":
        rest = {**item, "packed": _forgotten(item)}
    elif kind == "ALERTS":
        state = without_values_of(unpack(item["packed"], AlertState), run_ids)
        causes = tuple(cause for cause in state.causes if not values.within(cause.facts))
        rest = {**item, "packed": pack(structs.replace(state, causes=causes))}
    elif kind in _SHARED and item.keys() & {"packed", "object"}:
        pruned = _pruned(store.documents.open(item, object), values)
        rest = None if pruned is _GONE else {**item, **_stored_like(store, item, pack(pruned))}
    guard = next((name for name in ("packed", "object") if name in item), "pk")
    try:
        if rest is None or values.within(rest):
            store.table.delete(key, f"#{guard} = :was", was=item[guard])
        else:
            revision = {"revision": item["revision"] + 1} if "revision" in item else {}
            unclaimed = "" if "owner" in item else " AND attribute_not_exists(#owner)"
            store.table.put(key, rest | revision, f"#{guard} = :was{unclaimed}", was=item[guard])
    except ConditionError as error:
        return error.current is None
    if "object" in item:
        store.bucket.delete(item["object"])
    return True


def _stored_like(store: Store, item: Item, packed: bytes) -> Item:
    if "packed" in item:
        return {"packed": packed}
    store.bucket.put(name := f"{item['object']}-erased", packed, expiring=False)
    return {"object": name}


def _forgotten(item: Item) -> bytes:
    """The row's id and its fields' times stay, so that a new event updates it and an older one does not."""
    state = state_in(item)
    entries = (
        structs.replace(
            entry,
            cells={name: None if cell is None else FORGOTTEN for name, cell in entry.cells.items()},
            stage=None,
            links={},
            set_aside=(),
        )
        for entry in state.entries
    )
    return pack(structs.replace(state, entries=tuple(entries)))


def _pruned(node: Any, values: Values) -> Any:
    """Without the members that a value names, and the innermost objects in lists that have one."""
    if isinstance(node, str):
        return _GONE if values.in_text(node) else node
    if isinstance(node, list):
        return [kept for item in node if (kept := _pruned(item, values)) is not _GONE]
    if isinstance(node, dict):
        members = {name: _pruned(member, values) for name, member in node.items() if not values.in_text(name)}
        is_a_route_cut = members.get("route") != node.get("route")  # What is left would name another field.
        return _GONE if is_a_route_cut or any(member is _GONE for member in members.values()) else members
    return node
