"""Changing what there is one row for, so that each field goes on reading what it read."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import UNSET

from hookmap_tools.operations.editor.draft import Draft
from hookmap_tools.operations.yaml_edit.edits import Edit

_PLACEHOLDER = re.compile(r"\{\{|\{([^{}]+)\}")
_LEFT_ALONE = frozenset({
    "each", "where", "sort", "by", "take", "default", "mapping", "defaultIfEmpty", "options", "people",
})  # fmt: skip
"""They hold constants, or paths that start at the step's input."""


def record_edits(draft: Draft, old: str, new: str, *, is_default: bool) -> Iterator[Edit]:
    """`old` and `new` are record paths from `$`. The key and the ids described the old record, so they go."""
    yield Edit(("source", "record"), UNSET if is_default else new)
    yield from (Edit(("source", key)) for key in ("key", "id", "parent", "onRemoved") if key in draft.section("source"))
    mover = _Mover(old, new)
    for name, spec in draft.section("fields").items():
        if (moved := mover.value(spec)) != spec:
            yield Edit(("fields", name), moved)
    if (filters := draft.data.get("filters")) and (moved := mover.parts(filters)) != filters:
        yield Edit(("filters",), moved)


class _Mover:
    def __init__(self, old: str, new: str) -> None:
        self._old, self._new = old, new

    def value(self, given: Any) -> Any:
        """Text here is a path."""
        if isinstance(given, list):
            return [self.value(item) for item in given]
        return self._path(given) if isinstance(given, str) else self.parts(given)

    def parts(self, given: Any) -> Any:
        if isinstance(given, list):
            return [self.parts(item) for item in given]
        if not isinstance(given, dict):
            return given
        # Steps that work on a list's items look for their paths in the item first.
        kept = ("steps",) if re.search(r"\[[*?]", str(given.get("from"))) else ()
        return {key: part if key in kept else self._member(key, part) for key, part in given.items()}

    def _member(self, key: str, part: Any) -> Any:
        if key == "template" and isinstance(part, str):
            return self._template(part)
        if key == "format" and isinstance(text := part.get("template") if isinstance(part, dict) else part, str):
            moved = self._template(text, own="value")
            return {**part, "template": moved} if isinstance(part, dict) else moved
        if key in _LEFT_ALONE:
            return part
        return self.value(part) if key in ("from", "field", "in") else self.parts(part)

    def _template(self, text: str, own: str | None = None) -> str:
        """`own` is the name by which a step's template means its input."""

        def moved(found: re.Match[str]) -> str:
            is_path = found[1] and re.split(r"[.[]", found[1])[0] != own
            return f"{{{self._path(found[1])}}}" if is_path else found[0]

        return _PLACEHOLDER.sub(moved, text)

    def _path(self, path: str) -> str:
        if not path or path.startswith("@") or (path.startswith("$") and not path.startswith(("$.", "$["))):
            return path
        is_whole = path.startswith("$")
        whole = path if is_whole else self._old + ("" if path.startswith("[") else ".") + path
        rest = whole.removeprefix(self._new)
        if rest != whole and rest.startswith((".", "[")) and not rest.startswith(".."):
            return rest.removeprefix(".")
        return whole
