"""The events that speak of one cell, where each kind of object has a value of its own to give and take back. Pure."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import accumulate

from hookmap.model.record import NEWEST_WINS, Choice
from hookmap.pipeline.deliver.order import shortfalls
from hookmap.store.rows.ledger import Entry

UNKNOWN_KIND = "unknown"


def withdrawal_by(kind: str) -> Choice:
    return Choice(kind, None, (0,))


def copy_by(kind: str) -> Choice:
    """Marks a value that was read from another object than the event's own."""
    return Choice(kind, 0, ())


def taken_back(living: Sequence[Entry], gone: Collection[tuple[str, str]]) -> set[tuple[str, str]]:
    """The cells, by token and field, that give way to another kind's. Those that are `gone` have no say."""
    if len({entry.kind for entry in living}) < 2:
        return set()
    fields = {field for one in living for field in (*one.choices, *one.of_one_object, *one.missed, *one.unread)}
    return {(token, field) for field in fields for token in Contest(living, field, gone).taken_back}


def competes(entry: Entry, field: str) -> bool:
    return field in entry.cells and entry.rules.get(field) in NEWEST_WINS


def tells_of_alternatives(entry: Entry, field: str) -> bool:
    return field in entry.choices and entry.choices[field].among != entry.kind


class Contest:
    def __init__(self, living: Sequence[Entry], field: str, gone: Collection[tuple[str, str]]) -> None:
        self.field = field
        self.entries = [entry for entry in living if competes(entry, field) and (entry.token, field) not in gone]
        self._deletion = living[0] if living[0].deletes else None
        sizes = accumulate((entry.size for entry in living), max)
        self._largest = {entry.token: size for entry, size in zip(living, sizes, strict=True)}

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

    @cached_property
    def by_kind(self) -> dict[str, list[Entry]]:
        """The entries that replace each kind's value, in turn."""
        return {kind: self._authors(self.entries, kind) for kind in dict.fromkeys(one.kind for one in self.entries)}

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
            authors += [entry] if self.replaces(entry, authors[-1] if authors else None, kind) else []
        return authors

    def _is_about(self, entry: Entry, author: Entry) -> bool:
        """One object may come under two kinds, as a refund does. Of a copy, or with no id, the object is unknown."""
        is_same = author.subject in ("", entry.subject)
        is_a_copy = author.choices.get(self.field) == copy_by(author.kind)
        return (is_same or is_a_copy) and self.may_withdraw_across_kinds(entry)
