"""Keeps apart objects of different kinds that happen to have one id, as a GitHub issue and pull request may. Pure."""

from collections.abc import Iterable

from hookmap.model.problem import ProblemError
from hookmap.store.rows.ledger import Entry


def require_one_kind(entry: Entry, known: Iterable[Entry]) -> None:
    others = (one.id_kind for one in known if one.id_kind not in ("", entry.id_kind))
    if entry.id_kind and (other := next(others, None)):
        raise ProblemError(
            "key_of_another_kind",
            f"The row with this key is from a {other} event, and this {entry.id_kind} event is about another object.",
            fix="give each kind a table of its own, or set `key: node_id` and backfill a new table; then replay",
        )
