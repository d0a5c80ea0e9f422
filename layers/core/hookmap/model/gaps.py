"""What an erasure leaves in place of a list's item, so that those after it keep their positions and ids."""

from typing import Any

from hookmap.model.problem import Problem

ERASED = Problem("erased", "What this held has been erased on request.", level="note")
GAP = "hookmap-erased"
"""The member that marks a gap. A gap in an object is named after it too."""
SHORTENED = b"\n\t\n\t\n"
"""Ends a body that has lost items. It is then JSON in UTF-8, whatever it came as. One in the bucket has no headers."""


def is_gap(item: Any) -> bool:
    if type(item) is list:
        return bool(item) and all(map(is_gap, item))
    return type(item) is dict and GAP in item


def has_gap(node: Any) -> bool:
    return first_gap(node) is not None


def first_gap(node: Any) -> dict[str, Any] | None:
    if type(node) is dict and GAP in node:
        return node
    inner = node.values() if type(node) is dict else node if type(node) is list else ()
    return next(filter(None, map(first_gap, inner)), None)
