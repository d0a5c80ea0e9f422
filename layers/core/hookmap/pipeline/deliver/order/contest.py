"""The events that speak of one cell, where each kind of object has a value of its own to give and take back. Pure."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate

from hookmap.model.record import NEWEST_WINS, Choice
from hookmap.pipeline.deliver.order import shortfalls
from hookmap.store.rows.ledger import Entry

UNKNOWN_KIND = "unknown"


@lru_cache(maxsize=256)
def withdrawal_by(kind: str) -> Choice:
    return Choice(kind, None, (0,))


@lru_cache(maxsize=256)
def copy_by(kind: str) -> Choice:
    """Marks a value that was read from another object than the event's own."""
    return Choice(kind, 0, ())


def taken_back(living: Sequence[Entry], gone: Collection[tuple[str, str]]) -> set[tuple[str, str]]:
    return Contests(living, set(gone)).taken_back


def competes(entry: Entry, field: str) -> bool:
    return field in entry.cells and entry.rules.get(field) in NEWEST_WINS


def tells_of_alternatives(entry: Entry, field: str) -> bool:
    return field in entry.choices and entry.choices[field].among != entry.kind


class Contests:
    """Those of one row, each worked out once. The cells that are `gone`, by token and field, have no say."""

    def __init__(self, living: Sequence[Entry], gone: set[tuple[str, str]]) -> None:
        self.living = list(living)
        self.gone = gone
        self._by_field: dict[str, Contest] = {}

    def __getitem__(self, field: str) -> "Contest":
        if field not in self._by_field:
            entries = [one for one in self.living if competes(one, field) and (one.token, field) not in self.gone]
            deletion = self.living[0] if self.living[0].deletes else None
            self._by_field[field] = Contest(field, entries, deletion, self._largest)
        return self._by_field[field]

    @cached_property
    def _largest(self) -> dict[str, int]:
        sizes = accumulate((entry.size for entry in self.living), max)
        return {entry.token: size for entry, size in zip(self.living, sizes, strict=True)}

    @cached_property
    def taken_back(self) -> set[tuple[str, str]]:
        """The cells that give way to another kind's."""
        if len({entry.kind for entry in self.living}) < 2:
            return set()
        fields = {
            field for one in self.living for field in (*one.choices, *one.of_one_object, *one.missed, *one.unread)
        }
        return {(token, field) for field in fields for token in self[field].taken_back}


class Contest:
    def __init__(self, field: str, entries: list[Entry], deletion: Entry | None, largest: Mapping[str, int]) -> None:
        """`largest` is, by token, the greatest size up to that entry."""
        self.field = field
        self.entries = entries
        self._deletion = deletion
        self._largest = largest

    def withdraws(self, entry: Entry) -> bool:
        """The value of its own object, or of its own kind."""
        return self.field in entry.of_one_object or entry.choices.get(self.field) == withdrawal_by(entry.kind)

    def clears_any(self, entry: Entry) -> bool:
        field = self.field
        return entry.cells[field] is None and not (
            field in entry.rules or field in entry.choices or self.withdraws(entry)
        )

    def may_withdraw_across_kinds(self, entry: Entry) -> bool:
        return self.field in entry.of_one_object or (self.withdraws(entry) and self.field not in entry.rules)

    def speaks_for(self, entry: Entry, kind: str) -> bool:
        return entry.kind == kind or self.clears_any(entry)

    def replaces(self, entry: Entry, author: Entry | None, kind: str | None) -> bool:
        """As the value of that kind, or with None as the cell's."""
        if not (kind is None or self.speaks_for(entry, kind) or (author and self._is_about(entry, author))):
            return False
        largest = self._largest[entry.token]
        if author:
            return not shortfalls.leaves_alone(entry, author, self.field, largest)
        return not (self._deletion and shortfalls.lacks_an_input(entry, self._deletion, self.field, largest))

    def sort_of(self, author: Entry) -> object:
        """All of an author that those after it depend on. It has to hold whatever `shortfalls` asks of one."""
        whose = author.kind, author.subject, author.read_for.get(self.field), author.choices.get(self.field)
        return author.had, whose, self.empties(author)

    def side_of(self, author: Entry) -> object:
        """As much of its sort as decides between values. Which object it is of matters only to a withdrawal."""
        return author.kind, self.missed.intersection(author.had), self.empties(author)

    @cached_property
    def missed(self) -> frozenset[int]:
        return frozenset(mark for entry in self.entries for mark in entry.missed.get(self.field, ()))

    @cached_property
    def by_kind(self) -> dict[str, list[Entry]]:
        """The entries that replace each kind's value, in turn."""
        across = {one.token for one in self.entries if self.clears_any(one) or self.may_withdraw_across_kinds(one)}
        return {
            kind: self._authors((one for one in self.entries if one.kind == kind or one.token in across), kind)
            for kind in dict.fromkeys(one.kind for one in self.entries)
        }

    @cached_property
    def authors(self) -> list[Entry]:
        """Those that replace the cell's."""
        return self._authors((entry for entry in self.entries if entry.token not in self.taken_back), None)

    @cached_property
    def taken_back(self) -> set[str]:
        entries = self.entries
        if len(self.by_kind) < 2 or any(tells_of_alternatives(entry, self.field) for entry in entries):
            return set()
        place = {entry.token: at for at, entry in enumerate(entries)}
        last = [authors[-1] for authors in self.by_kind.values() if authors]
        if last and all(map(self.empties, last)):
            return place.keys() - {max((entry.token for entry in last), key=place.__getitem__)}
        emptied_at = {
            kind: place[one.token] for kind, authors in self.by_kind.items() for one in authors if self.withdraws(one)
        }
        return {one.token for one in entries if self.withdraws(one) or place[one.token] < emptied_at.get(one.kind, 0)}

    def empties(self, entry: Entry) -> bool:
        return self.withdraws(entry) or self.clears_any(entry)

    def _authors(self, entries: Iterable[Entry], kind: str | None) -> list[Entry]:
        authors: list[Entry] = []
        for entry in entries:
            if self.replaces(entry, authors[-1] if authors else None, kind):
                authors.append(entry)
        return authors

    def _is_about(self, entry: Entry, author: Entry) -> bool:
        """One object may come under two kinds, as a refund does. Of a copy, or with no id, the object is unknown."""
        is_same = author.subject in ("", entry.subject) or author.choices.get(self.field) == copy_by(author.kind)
        return is_same and self.may_withdraw_across_kinds(entry)
