"""Which of the other mappings' records each record of an event has looked up, or asked for the rows of."""

from collections.abc import Iterator
from contextlib import contextmanager

from hookmap.model.references import DELETED, DELETED_SINCE, References, SourceData, Unavailable, as_filters_read


class LookupLog:
    """`References` that note what they are asked for, each as a mapping's name and a key."""

    def __init__(self, references: References) -> None:
        self._references = references
        self.sharing = False
        self._is_filtering = False
        self.looked_up, self.linked = _Asked(), _Asked()

    def row_id(self, mapping: str, key: str) -> str | Unavailable | None:
        self.linked.add(mapping, key, is_shared=self.sharing)
        if (found := self._references.row_id(mapping, key)) is not DELETED_SINCE:
            return found
        # A cell cannot link to a row that is gone, but a filter asks whether there was one.
        return key if self._is_filtering else DELETED

    @contextmanager
    def for_filters(self) -> Iterator[None]:
        self._is_filtering = True
        try:
            yield
        finally:
            self._is_filtering = False

    def source_data(self, mapping: str, key: str) -> SourceData | Unavailable | None:
        self.looked_up.add(mapping, key, is_shared=self.sharing)
        found = self._references.source_data(mapping, key)
        return as_filters_read(found) if self._is_filtering else found


class _Asked:
    def __init__(self) -> None:
        self._own: dict[tuple[str, str], None] = {}
        self._shared: dict[tuple[str, str], None] = {}

    def add(self, mapping: str, key: str, *, is_shared: bool) -> None:
        (self._shared if is_shared else self._own)[mapping, key] = None

    def take(self) -> tuple[tuple[str, str], ...]:
        """Those of the record that has just been mapped."""
        own, self._own = self._own, {}
        return tuple(self._shared | own)


@contextmanager
def for_every_record(references: References) -> Iterator[None]:
    """Around a value that is worked out once an event."""
    if not isinstance(references, LookupLog) or references.sharing:
        yield
        return
    references.sharing = True
    try:
        yield
    finally:
        references.sharing = False
