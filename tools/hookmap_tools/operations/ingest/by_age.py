"""Where objects may share a row, the newest has to win, in whatever order an app or a file lists them."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import TypeVar

from hookmap.mapping.model import MappingFile
from hookmap_tools.operations.temporary_database import temporary_database

T = TypeVar("T")


def may_share_rows(model: MappingFile) -> bool:
    return model.source.key is not None or model.destination.match_on is not None


@contextmanager
def oldest_first(
    records: Iterable[T], changed_at: Callable[[T], float], *, ties_reversed: bool = False
) -> Iterator[tuple[int, Iterator[T]]]:
    """Their number, and the records. All are read first, and kept on disk."""
    with closing(temporary_database("CREATE TABLE listed (changed REAL, record BLOB)")) as spool:
        rows = ((changed_at(record), pickle.dumps(record)) for record in records)
        count = spool.executemany("INSERT INTO listed VALUES (?, ?)", rows).rowcount
        ordered = spool.execute("SELECT record FROM listed ORDER BY changed, rowid * ?", [-1 if ties_reversed else 1])
        yield count, (pickle.loads(packed) for (packed,) in ordered)
