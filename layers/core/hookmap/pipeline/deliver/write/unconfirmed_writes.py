"""Reasons about writes that were sent, or were about to be, and whose outcome is unknown. Pure."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from typing import Any

from hookmap.destinations.base import Traits
from hookmap.model.values import Money, Value, is_blank, plain
from hookmap.pipeline.deliver.order.ordering import cells_of, moment_of
from hookmap.store.rows.ledger import Entry, Lease, unfolded
from hookmap.store.rows.unconfirmed import Unconfirmed, UnconfirmedWrite
from hookmap.store.serialize import digest, untagged

_RETRY_SECONDS = 1800
"""An unanswered write that has not been tried again by then is not waited for."""
_TO_A_NEW_ROW = "new"
"""Among a write's fingerprints: it may have gone to a row that the ledger did not name."""
_FOR_OTHERS = "others"
"""And only with other events' values, as its own event makes no row."""
_TO_ANOTHER_KEY = "rekeyed"
"""It may have given the ledger's row another key."""


def _comparable(value: Value) -> Any:
    """The same for a value as hookmap wrote it and as the app gives it back."""
    if isinstance(value, list):
        # An inner list goes as its digest: quoting it again at each level would double its size each time.
        items = map(_comparable, value)
        return sorted(digest(item) if isinstance(item, list) else repr(item) for item in items)
    if isinstance(value, Money):
        value = value.amount
    if isinstance(value, int | Decimal) and not isinstance(value, bool):
        return Decimal(value).normalize()
    # Notion keeps times to the minute.
    return plain(value.replace(second=0, microsecond=0) if isinstance(value, datetime) else value)


def fingerprint(field: str, value: Value) -> str:
    return digest(field, _comparable(value), length=6)


def unconfirmed_write_of(entry: Entry, traits: Traits, along: Iterable[Entry], *, is_new_row: bool) -> UnconfirmedWrite:
    """Left in the ledger before a write, so that what it wrote is known as hookmap's even if no answer comes."""
    cells = (cell for one in (entry, *along) for cell in one.cells.items())
    values = [(field, untagged(value)) for field, value in cells if not is_blank(value)]
    fingerprints = [fingerprint(field, value) for field, value in values]
    fingerprints += [traits.rewritten[field](value) for field, value in values if field in traits.rewritten]
    fingerprints += [_mark_of_object(entry)] if entry.parent else []
    fingerprints += [_mark_of_moment(entry)] if entry.succession and traits.own_rows else []
    fingerprints += [_TO_A_NEW_ROW] if is_new_row else []
    fingerprints += [_FOR_OTHERS] if is_new_row and not entry.creates else []
    return UnconfirmedWrite(entry.token, tuple(fingerprints))


def taking_the_row(entry: Entry) -> UnconfirmedWrite:
    """Left in the ledger of a former key."""
    return UnconfirmedWrite(entry.token, (_mark_of_object(entry), _TO_ANOTHER_KEY))


def may_have_taken_the_row(unconfirmed: Unconfirmed) -> bool:
    return any(_TO_ANOTHER_KEY in write.fingerprints for write in unconfirmed)


def with_values(unconfirmed: Unconfirmed) -> Unconfirmed:
    """Without the marks that `taking_the_row` leaves."""
    return frozenset(write for write in unconfirmed if _TO_ANOTHER_KEY not in write.fingerprints)


def to_new_rows(unconfirmed: Unconfirmed) -> Unconfirmed:
    return frozenset(write for write in unconfirmed if _TO_A_NEW_ROW in write.fingerprints)


def were_all_for_others(unconfirmed: Unconfirmed) -> bool:
    return all(_FOR_OTHERS in write.fingerprints for write in unconfirmed)


def beside_a_known_row(unconfirmed: Unconfirmed) -> Unconfirmed:
    """The writes, where the ledger names a row. One that nothing has followed went to that row, whatever it says."""
    return frozenset(
        replace(write, fingerprints=tuple(mark for mark in write.fingerprints if mark != _TO_A_NEW_ROW))
        if write.overwritten_by is None
        else write
        for write in unconfirmed
    )


def _mark_of_object(entry: Entry) -> str:
    return fingerprint("", entry.parent)


def _mark_of_moment(entry: Entry) -> str:
    return digest(*moment_of(entry), length=6)


def with_newcomer(unconfirmed: Unconfirmed, entry: Entry, known: Sequence[Entry]) -> Unconfirmed:
    """Notes in the writes of its moment that they were sent before this event joined their tie."""
    if any(one.token == entry.token for one in unfolded(known)):
        return unconfirmed
    tied = {write for write in unconfirmed if _mark_of_moment(entry) in write.fingerprints}
    noted = (replace(write, fingerprints=(*write.fingerprints, entry.token)) for write in tied)
    return unconfirmed.difference(tied).union(noted)


def known_to(write: UnconfirmedWrite, known: Sequence[Entry]) -> list[Entry]:
    """Without the events that have joined its tie since."""
    return [entry for entry in unfolded(known) if entry.token not in write.fingerprints]


def of_its_object(unconfirmed: Unconfirmed, entry: Entry) -> Unconfirmed:
    return frozenset(write for write in unconfirmed if _mark_of_object(entry) in write.fingerprints)


def of_sharers(unconfirmed: Unconfirmed, entry: Entry) -> Unconfirmed:
    """The writes that may have shared its object's row with another. One that was only leaving it has not."""
    marks = {_mark_of_object(entry), _TO_ANOTHER_KEY}
    return frozenset(write for write in unconfirmed if marks.isdisjoint(write.fingerprints))


def to_be_retried(lease: Lease, now: float) -> Unconfirmed:
    return lease.unconfirmed if now < (lease.unconfirmed_since or 0) + _RETRY_SECONDS else frozenset()


def earlier_tries(entry: Entry, unconfirmed: Unconfirmed) -> Unconfirmed:
    return frozenset(write for write in unconfirmed if write.token == entry.token)


def maybe_overwritten(entry: Entry, unconfirmed: Unconfirmed) -> bool:
    """Whether an earlier try may have landed, and then an older event's write that knew nothing of it."""
    own = earlier_tries(entry, unconfirmed)
    times = (write.overwritten_by for write in own if write.overwritten_by is not None)
    return bool(own) and (own != unconfirmed or any(time <= entry.time for time in times))


def with_reserve(unconfirmed: Unconfirmed, entries: Sequence[Entry]) -> Unconfirmed:
    """A write that withdrew a value may have carried an older one, which the ledger is about to forget."""
    if not (recent := {write for write in unconfirmed if write.overwritten_by is None}):
        return unconfirmed
    shown = {(cell.token, field) for field, cell in cells_of(entries).items()}
    cells = ((field, value) for one in entries for field, value in one.cells.items() if (one.token, field) not in shown)
    marks = {fingerprint(field, untagged(value)) for field, value in cells if not is_blank(value)}
    widened = (replace(write, fingerprints=tuple(sorted(marks.union(write.fingerprints)))) for write in recent)
    return unconfirmed.difference(recent).union(widened) if marks else unconfirmed


def still_unconfirmed(entry: Entry, unconfirmed: Unconfirmed, *, wrote: bool) -> Unconfirmed:
    """Those that remain once `entry` is settled."""
    others = unconfirmed - earlier_tries(entry, unconfirmed)
    if others == unconfirmed and not wrote:
        return others
    return frozenset(
        write
        if write.overwritten_by is not None and write.overwritten_by <= entry.time
        else replace(write, overwritten_by=entry.time)
        for write in others
    )
