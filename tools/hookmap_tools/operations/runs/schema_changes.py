"""What has changed in sources and destinations, and which live mappings it matters to."""

from collections.abc import Collection, Iterator, Mapping

from hookmap.mapping.model import step_names
from hookmap.mapping.validation import suggest
from hookmap.model.jsontext import Json
from hookmap.model.problem import ProblemError
from hookmap.model.wording import nearest
from hookmap.pipeline.drift.affected_mappings import Dependent, dependents
from hookmap.pipeline.drift.source_changes import MAX_FIELDS
from hookmap.pipeline.drift.wording import destination_sentence, source_happening
from hookmap.store.drift import DestinationChange, Route, Shape, SourceChange
from hookmap_tools.operations.authoring.sample_fields import format_route
from hookmap_tools.operations.runs.schema_warnings import Warnings, set_dismissed
from hookmap_tools.operations.stack import Stack

Affected = list[tuple[Dependent, str]]
"""Mappings, each with one of its fields."""

_FIXES = {
    ("source", "removed"): "read it from where it has moved to, or remove it from the mapping, and push",
    ("source", "retyped"): "try the steps on a new event with `hookmap preview`, and push any change",
    ("destination", "removed"): "bring the field back, or remove it from the mapping and push; then replay",
    ("destination", "retyped"): "run `hookmap schema pull` and `hookmap check`, and push any change",
    ("destination", "option_removed"): "bring the option back, or turn its value into another with lookup and push",
    ("destination", "option_renamed"): "turn the old name into the new one with lookup and push, or rename it back",
}


def changes(stack: Stack, mapping: str | None = None) -> list[Json]:
    """Newest first. With `mapping`, those of the events that it listens to and of its destination.

    `affects` names the live mappings and their fields. `warnings` are those of them that the change puts in doubt, and
    `open` says that one is not dismissed. Times are seconds.
    """
    catalog, drift = stack.store.catalog(), stack.store.drift
    if mapping is not None and mapping not in catalog.mappings:
        fix = suggest(mapping, list(catalog.mappings), otherwise="push it first")
        raise ProblemError("no_such_mapping", f'The stack has no mapping "{mapping}".', fix=fix)
    live = [one for one in dependents(stack.store, catalog) if mapping in (None, one.name)]
    listed = drift.event_types.get_many((connection,) for connection in catalog.connections)
    names = [(connection, event_type) for (connection,), types in listed.items() for event_type in types.known]
    shapes = drift.shapes.get_many(name for name in names if mapping is None or any(one.hears(*name) for one in live))
    warnings = Warnings(stack.store, live)
    logs = warnings.logs
    found = [entry for name, shape in sorted(shapes.items()) for entry in _of_source(name, shape, live, warnings)]
    found += (
        _of_destination(change, one, warnings) for one in live if (one.id,) in logs for change in logs[one.id,].changes
    )
    found += (entry for one in live for entry in _never_seen(one, shapes, warnings))
    return sorted(found, key=lambda entry: -entry["at"])


def dismiss(stack: Stack, ids: Collection[str], *, undo: bool = False) -> None:
    """Closes warnings for everyone who uses the stack, or opens them again."""
    mappings = {one["id"]: one["mapping"] for change in changes(stack) for one in change["warnings"]}
    if unknown := [one for one in ids if one not in mappings]:
        message = f"There is no warning {unknown[0][:100]}."
        raise ProblemError("bad_usage", message, fix="it may have closed by itself: see `hookmap schema changes`")
    listings = stack.store.catalog().mappings
    for name in {mappings[one] for one in ids}:
        set_dismissed(stack.store, listings[name].id, [one for one in ids if mappings[one] == name], not undo)


def _of_source(name: tuple[str, ...], shape: Shape, live: list[Dependent], warnings: Warnings) -> Iterator[Json]:
    connection, event_type = name

    def entry(kind: str, route: Route, at: float, happened: str, change: SourceChange | None = None) -> Json:
        path = format_route(route, "$")
        affected = [(one, field) for one in live for field in one.reading(connection, event_type, route)]
        before, after = (
            " or ".join(types) or None for types in ((change.before, change.after) if change else ((), ()))
        )
        return {
            **_common("source", kind, at, affected),
            **(_standing("source", change, affected, warnings) if change else {}),
            "heard_by": [one.name for one in live if one.hears(connection, event_type)],
            "connection": connection,
            "event_type": event_type,
            "path": path,
            "before": before,
            "after": after,
            "message": f"{path} {happened}.",
        }

    for change in shape.changes:
        yield entry(change.kind, change.route, change.at, source_happening(change), change)
    for field in shape.fields:
        if (absence := field.absence) and not absence.is_removal:
            progress = f"has been missing for {len(absence.events)} of the {absence.needed} events that make it removed"
            if (missing := entry("missing", field.route, absence.noticed, progress))["affects"]:
                yield missing


def _never_seen(mapping: Dependent, shapes: Mapping[tuple[str, ...], Shape], warnings: Warnings) -> Iterator[Json]:
    """A warning where a name is one slip away. Where one is merely similar, a note, as the field may only be rare."""
    heard = {name[1]: shape for name, shape in sorted(shapes.items()) if mapping.hears(*name)}
    for event_type, shape in heard.items():
        mapping.paths.see_shape(event_type, shape)
    for field, gap in mapping.paths.unseen():
        known = heard[gap.event_type].fields
        similar = gap.meant or nearest(gap.names[gap.depth], sorted(gap.siblings))
        if similar and len(known) < MAX_FIELDS:  # A full shape says nothing of what it lacks.
            at = max(mapping.pushed, known[0].first_seen)
            yield {
                **_common("source", "misspelt" if gap.meant else "unseen", at, [(mapping, field)]),
                **(_warned([(mapping, field)], gap.path, gap.fix, warnings) if gap.meant else {}),
                "connection": mapping.model.source.connection,
                "event_type": gap.event_type,
                "path": gap.path,
                "before": None,
                "after": None,
                "nearest": similar,
                "message": gap.message if gap.meant else f'{gap.message} The nearest name is "{similar}".',
            }


def _of_destination(change: DestinationChange, mapping: Dependent, warnings: Warnings) -> Json:
    affected = [(mapping, field) for field in mapping.writing(change)]
    return {
        **_common("destination", change.kind, change.at, affected),
        **_standing("destination", change, [] if change.reverts else affected, warnings),
        "connection": mapping.model.destination.connection,
        "mapping": mapping.name,
        "field": change.field,
        "before": change.before,
        "after": change.after,
        "message": destination_sentence(change),
    }


def _common(side: str, kind: str, at: float, affected: Affected) -> Json:
    return {
        "side": side,
        "kind": kind,
        "at": at,
        "undone": None,
        "open": False,
        "affects": [
            {"mapping": mapping.name, "field": field, "steps": _steps(mapping, field)} for mapping, field in affected
        ],
        "warnings": [],
        "fix": None,
    }


def _standing(side: str, change: SourceChange | DestinationChange, affected: Affected, warnings: Warnings) -> Json:
    fix = _FIXES.get((side, change.kind))
    if change.undone or fix is None:
        return {"undone": change.undone}
    return _warned([one for one in affected if warnings.stands(*one, change)], change, fix, warnings)


def _warned(
    affected: Affected, about: SourceChange | DestinationChange | str, fix: str | None, warnings: Warnings
) -> Json:
    listed = []
    for mapping, field in affected:
        warning = mapping.warning_id(field, about)
        listed.append(
            {"id": warning, "mapping": mapping.name, "field": field, "dismissed": warning in warnings.dismissed}
        )
    is_open = not all(one["dismissed"] for one in listed)
    return {"warnings": listed, "open": is_open, "fix": fix if is_open else None}


def _steps(mapping: Dependent, field: str) -> list[str]:
    origins = mapping.paths.origins
    return step_names(origins[field].steps if field in origins else ())
