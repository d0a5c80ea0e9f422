"""Which of the other mappings' records each record of an event has looked up."""

from collections.abc import Iterator
from contextlib import contextmanager

from hookmap.model.references import References, SourceData, Unavailable


class LookupLog:
    """`References` that note what they are asked for, each as a mapping's name and a key."""

    def __init__(self, references: References) -> None:
        self._references = references
        self.row_id = references.row_id
        self._own: dict[tuple[str, str], None] = {}
        self.shared: dict[tuple[str, str], None] = {}
        self.sharing = False

    def source_data(self, mapping: str, key: str) -> SourceData | Unavailable | None:
        (self.shared if self.sharing else self._own)[mapping, key] = None
        return self._references.source_data(mapping, key)

    def take(self) -> tuple[tuple[str, str], ...]:
        """Those of the record that has just been mapped."""
        own, self._own = self._own, {}
        return tuple(self.shared | own)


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
