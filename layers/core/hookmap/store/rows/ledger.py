"""What hookmap knows of each row in a destination, and who is writing to it now.

claim ---- look? ---- write ---- commit          the lease is gone, and the write is confirmed
claim ---- write ---- x                          the lease runs out, and the write stays unconfirmed
claim ---- write ---- no answer ---- commit      nobody may claim until a late write can no longer land
"""

import secrets
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from msgspec import Struct, structs

from hookmap.model.event import Stage, Succession
from hookmap.model.record import Choice, Rule
from hookmap.store.aws.table import ONLY, ConditionError, Item, Key, Table
from hookmap.store.formats import DAY
from hookmap.store.rows.unconfirmed import Unconfirmed, UnconfirmedWrite, from_marks, to_marks
from hookmap.store.serialize import digest, pack, unpack

MAX_PACKED_BYTES = 300_000
FORGOTTEN = {"forgotten": True}
"""Stands for a value too large to keep. Its time still counts."""
NOT_RECORDED = (0, 0)
ANY_KIND = "*"
"""As the `kind` of an object's deletion: any other parent keeps the row."""
FIRST_LOAD = " first"
"""After a run's id, marks the entry with what its record wrote once, before it was backfilled again."""


class Entry(Struct, frozen=True, omit_defaults=True):
    """What one event said of the row. Only the parts that can still matter are kept."""

    token: str
    time: int
    """Microseconds since the epoch, by the source."""
    phase: int
    event_id: str
    cells: dict[str, Any] = {}
    """Tagged values by field id."""
    rules: dict[str, Rule] = {}
    creates: bool = True
    deletes: bool = False
    succession: Succession | None = None
    stage: Stage | None = None
    confirmed: bool = False
    """Of the events that tie with it, this is the one that the source's API agreed with."""
    arrived: tuple[int, int] = NOT_RECORDED
    """When the event first arrived, in microseconds, and its position in that request."""
    test_mode: bool = False
    parent: str | None = None
    """Whose list the record is in; with `deletes`, whose list it has left."""
    of_its_list: tuple[str, ...] = ()
    """The fields that read that parent."""
    is_numbered: bool = False
    """The keys of that list count 1, 2, 3."""
    is_own_parent: bool = False
    """`parent` is the object that the values are of, and others may share its row."""
    is_idle: bool = False
    """That object is filtered, has not begun or has ended, so it keeps no row when another is deleted."""
    gives_way: bool = False
    """While that lasts, its values count only where no other of its kind holds the row."""
    in_doubt: bool = False
    """It passed the filters for want of a value, so it brings back no row that they have deleted."""
    merged_cells: tuple[str, ...] = ()
    """Those of a merged record's cells that replace its older ones, though they only fill the survivor's gaps."""
    merged_at: int = 0
    """The time of that merge. What was empty or a default until then is a gap."""
    made_from_empty: dict[str, bool] = {}
    """Where a merge may yet come, and the cell does not show it: whether what the cell was made from is empty."""
    choices: dict[str, Choice] = {}
    """By field id, where the event tells of only some alternatives for its value."""
    kind: str = ""
    """Of its object, where objects of several kinds may fill the row."""
    subject: str = ""
    """A digest of that object's id."""
    address: str = ""
    """In a copy that lookups read, what the source's reader knows that object by."""
    of_one_object: tuple[str, ...] = ()
    """The fields where it withdraws only what that object wrote."""
    size: int = 0
    """One more than the members that its record has, where the source may send only some."""
    abridged: bool = False
    """It is from a file, which is known to have only some."""
    had: tuple[int, ...] = ()
    """Marks of the paths that the event has, of those that computed fields read."""
    missed: dict[str, tuple[int, ...]] = {}
    """By field id, marks of those that its value was made without."""
    id_kind: str = ""
    """The kind of object within which its key is unique, where others may have the same."""
    undated: bool = False
    """Its time is only its arrival, so its stage counts first."""
    removed_rival: str = ""
    """The id of an event that this deletion outranks by arrival alone, and so has taken out of the ledger."""
    set_aside: tuple["Entry", ...] = ()
    """Those of its moment that came before this filter's deletion. A further one may yet put them after it."""
    read_for: dict[str, str] = {}
    """By field id, a digest of the id that a lookup followed, or of the object that the value is a member of."""
    looked_up: dict[str, tuple[str, ...]] = {}
    """By mapping, digests of the keys that its fields and filters looked up."""
    looked_up_at: int = 0
    """Of a correction, where they were read as of an earlier event."""
    unread: tuple[str, ...] = ()
    """The fields where that is deleted, or lacks the member. They clear only what was read for another id."""
    is_revocable: bool = False
    """A late event may show that the filters should have held it back. It is stored with `replaced` instead."""
    replaced: tuple[str, ...] = ()
    """The tokens of the old events whose values come back if this one is taken back."""
    links: dict[str, tuple[str, ...]] = {}
    """By field id, the records that it links to, each as `mapping:key`."""


class RowState(Struct, frozen=True, omit_defaults=True):
    record_id: str | None = None
    url: str | None = None
    made: bool = False
    """hookmap created the row."""
    entries: tuple[Entry, ...] = ()
    posted: tuple[str, ...] = ()
    """The last tokens written, for a destination that takes every event."""
    merged_into: str | None = None
    """The key of the record that this one has become part of."""
    secondary: bool = False
    """It was not the primary record of that merge."""
    merged_at: int = 0
    absorbed: dict[str, bool] = {}
    """The keys of the records that were merged into this one, and whether it took over each one's row."""
    left: dict[str, int] = {}
    """By the id of each object that has changed from this row's key to another, the time of that change."""
    kept_by: str = ""
    """The run that last left the row as it was, as it could not take the new key. Its retry has to warn too."""
    receipt: str | None = None
    """The adapter's own word on its last write, such as the digest of a page's body."""


@dataclass(frozen=True, slots=True)
class Lease:
    row: Key
    owner: str
    state: RowState
    unconfirmed: Unconfirmed
    """Earlier writes whose outcome is unknown."""
    unconfirmed_since: float | None
    taken: float
    expires: int | None = None
    """Set for a row that no other event can name."""


@dataclass(frozen=True, slots=True)
class Taken:
    """Someone else has the row."""

    until: float
    writing: bool
    """A worker has it, and will most likely let go long before `until`."""


def unfolded(entries: Iterable[Entry]) -> list[Entry]:
    """With those that a deletion has set aside back in their place."""
    return [
        one
        for entry in entries
        for one in ((*entry.set_aside, structs.replace(entry, set_aside=())) if entry.set_aside else (entry,))
    ]


def each_revised(entries: Iterable[Entry], revise: Callable[[Entry], Entry]) -> tuple[Entry, ...]:
    """Those that are set aside too."""
    return tuple(structs.replace(revise(one), set_aside=tuple(map(revise, one.set_aside))) for one in entries)


def row_key(scope: str, key: str) -> Key:
    return f"ROW#{digest(scope, key, length=32)}", ONLY


def state_in(item: Item | None) -> RowState:
    return unpack(item["packed"], RowState) if item and "packed" in item else RowState()


def _lease(row: Key, owner: str, item: Item, now: float) -> Lease:
    return Lease(row, owner, state_in(item), from_marks(item.get("marks", ())), item.get("since"), now)


def _fitted(state: RowState) -> bytes:
    packed, largest = pack(state), MAX_PACKED_BYTES

    def smaller(entry: Entry) -> Entry:
        cells = {name: FORGOTTEN if len(pack(cell)) > largest else cell for name, cell in entry.cells.items()}
        return structs.replace(entry, cells=cells)

    while len(packed) > MAX_PACKED_BYTES and largest > 100:
        largest //= 4
        packed = pack(structs.replace(state, entries=each_revised(state.entries, smaller)))
    return packed


class Ledger:
    def __init__(self, table: Table) -> None:
        self._table = table

    def read(self, rows: Iterable[Key]) -> dict[Key, RowState]:
        wanted = list(rows)
        items = self._table.get_many(wanted)
        return {row: state_in(items.get(row)) for row in wanted}

    def claim(self, row: Key, write: UnconfirmedWrite, now: float, until: float) -> Lease | Taken:
        """`write` is what is about to be sent. It stays behind, unconfirmed, if this worker dies."""
        owner = secrets.token_hex(6)
        try:
            before = self._table.update(
                row,
                "SET #owner = :owner, #until = :until, #since = if_not_exists(#since, :now) ADD #marks :marks",
                "attribute_not_exists(#until) OR #until <= :now OR #owner = :owner",
                owner=owner,
                until=until,
                now=now,
                marks=to_marks([write]),
            )
        except ConditionError as error:
            held = error.current or {}
            return Taken(held.get("until", now), writing="owner" in held)
        return _lease(row, owner, before, now)

    def peek(self, row: Key, now: float) -> Lease:
        """What a claim would find. Nothing is taken, so it cannot be committed."""
        return _lease(row, "", self._table.get(row) or {}, now)

    def commit(
        self, lease: Lease, state: RowState, unconfirmed: Unconfirmed, closed_until: float | None = None
    ) -> None:
        since = (lease.unconfirmed_since or lease.taken) if unconfirmed else None
        item = {"packed": _fitted(state), "marks": to_marks(unconfirmed) or None, "since": since, "until": closed_until}
        if not unconfirmed:
            item["expires"] = lease.expires if state != RowState() else int(lease.taken + DAY)
        # Whoever took over a lease that ran out has seen its unconfirmed write, and has looked.
        with suppress(ConditionError):
            self._table.put(lease.row, item, "#owner = :owner", owner=lease.owner)

    def replace_entries(self, item: Item, entries: tuple[Entry, ...]) -> None:
        """With no lease. Raises `ConditionError` if the row has been claimed or written since it was read."""
        row, packed = (item["pk"], item["sk"]), pack(structs.replace(state_in(item), entries=entries))
        unchanged = "#packed = :was AND attribute_not_exists(#marks)"
        self._table.update(row, "SET #packed = :packed", unchanged, packed=packed, was=item["packed"])
