"""Keeps apart records that have one key by chance, and would overwrite each other. Pure."""

from collections.abc import Collection, Sequence

from hookmap.model.problem import Problem, ProblemError
from hookmap.pipeline.deliver.order import ordering
from hookmap.store.rows.ledger import Entry


def require_one_kind(entry: Entry, known: Sequence[Entry]) -> None:
    """A GitHub issue and a pull request may have the same id."""
    others = (one.id_kind for one in known if one.id_kind not in ("", entry.id_kind))
    if entry.id_kind and (other := next(others, None)):
        raise ProblemError(
            "key_of_another_kind",
            f"The row with this key is from a {other} event, and this {entry.id_kind} event is about another object.",
            fix="give each kind a table of its own, or set `key: node_id` and backfill a new table; then replay",
        )


def position_clash(entry: Entry, known: Sequence[Entry], item_fields: Collection[str]) -> Problem | None:
    """For an item of a list whose keys count 1, 2, 3. If only its parent's values differ, it may have moved."""
    numbered = {one.parent for one in known if one.is_numbered}
    others = [parent for parent in ordering.parents_of(known) if parent != entry.parent and parent in numbered]
    held = ordering.cells_of(known) if others else {}
    differing = {field for field, value in entry.cells.items() if field in held and held[field].value != value}
    if not differing:
        return None
    return Problem(
        "key_is_a_position",
        f"The keys of this list only number its items, and {others[-1]} has another item with this number.",
        "put the parent's id in source.key, as in {template: '{$.id}-{id}'}, then replay",
        "warning" if differing.isdisjoint(item_fields) else "error",
    )
