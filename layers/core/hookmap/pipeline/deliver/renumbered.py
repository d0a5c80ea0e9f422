"""Stops a replay in which items with no key would take one another's, because `source.record` has changed."""

from hookmap.engine.record.numbering import Route, routes_by_position
from hookmap.model.event import Event
from hookmap.model.problem import Problem
from hookmap.pipeline.deliver.compiled_mapping import LiveMapping
from hookmap.store.runs import Run, run_id
from hookmap.store.store import Store


def goes_by_position(run: Run) -> bool:
    return (run.key or "").startswith(f"{run.event_id}:")


def renumbering(store: Store, first: LiveMapping, current: LiveMapping, event: Event) -> Problem | None:
    """One item would be written twice, and another would count as written. `first` is what gave them their keys.

    Raises `ProblemError`.
    """
    old_source, new_source = first.model.source, current.model.source
    if old_source.record == new_source.record or old_source.key != new_source.key:
        return None
    if not current.record_search.path.many:
        return None
    old, new = (routes_by_position(one.record_search, one.bare.dialect, event.body) or [] for one in (first, current))
    if all(map(_is_same_item, old, new)):
        return None
    ids = (run_id(first.id, f"{event.id}:{position}", old_source.connection, event.id) for position in range(len(old)))
    if all(run.status in ("failed", "waiting", "replaced") for run in store.runs.get_many(ids).values()):
        return None
    return Problem(
        "records_renumbered",
        "These items have no key and go by their positions, which the new source.record has changed.",
        f"put back source.record of version {first.version}, leave items out with `filters` instead, and replay",
        path=new_source.record,
    )


def _is_same_item(one: Route | None, other: Route | None) -> bool:
    """A path may go further into each item than the other does."""
    if one is None or other is None:
        return one is other
    return one[: len(other)] == other[: len(one)]
