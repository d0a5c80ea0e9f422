"""Asks whether an event says anything at a path, without reading the value as a field would."""

from hookmap.engine.read.search import Search
from hookmap.model.values import ABSENT, Value


class Presence:
    def __init__(self, text: str) -> None:
        """Raises `ProblemError` for `$event`, and for a faulty path."""
        self.text = text.strip()
        search = Search(self.text)
        self._stem, self._names = search.stem, search.path.pattern
        self.from_body = self.text.startswith("$")
        self.last_name = self._names[-1] if self._names else ""

    def names_within(self, record: tuple[str, ...]) -> tuple[str, ...] | None:
        """The member names from the record that these lead to. None if the path may leave it."""
        if not (self.from_body and self._names):
            return self._names
        return self._names[len(record) :] if self._names[: len(record)] == record else None

    def value(self, body: Value, record: Value) -> Value:
        """Of a path with many matches, the list that it goes through."""
        return self._stem.get(body if self.from_body else record)

    def is_in(self, body: Value, record: Value) -> bool:
        """Null counts, and so does a list that has no such item."""
        if self.value(body, record) is not ABSENT:
            return True
        end = self._stem.dead_end(body if self.from_body else record)
        return end is not None and end.lacks_item
