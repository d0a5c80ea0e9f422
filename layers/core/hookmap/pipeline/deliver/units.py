"""The units that Deliver works in: a message, one event under one mapping, and one record."""

import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeVar

from msgspec import structs

from hookmap.api.outcome import DeliveryFailure
from hookmap.destinations.base import FileCopy
from hookmap.model.event import Event
from hookmap.model.problem import Problem
from hookmap.model.record import Record
from hookmap.pipeline.events import LOOKED_UP_AT, time_of_run
from hookmap.store.aws.queue import Received
from hookmap.store.messages import Arrival, ReadSchema
from hookmap.store.rows.ledger import Entry
from hookmap.store.runs import Run
from hookmap.store.serialize import digest


class Meant(NamedTuple):
    """Whom a link or a lookup means by a key that has changed, or that several objects have had."""

    key: str
    """The one that it has now. Empty once it is deleted."""
    row_key: str
    subjects: tuple[str, ...]
    """Its own, or those of all that shared the key. Empty where it had been merged into another by then.

    With no `key`, those whose values history has under the named one.
    """
    formers: tuple[str, ...] = ()
    """The other keys that those have had."""
    since: int = 0
    """When they last came to `key` from one of those, or when it was merged."""
    was_there: bool = False
    """It was deleted only after the event."""
    is_stand_in: bool = False
    """It is the primary of a merge before the event, whose survivor could not be read."""
    came_later: bool = False
    """It had yet to take the key, which may have been a deleted one's."""


Meanings = dict[tuple[str, str], Meant | None]
"""By a mapping's name and a key. None for whatever is under that key."""
Since = dict[tuple[str, str], int]
"""By the same, when a record first named it. Only for keys whose meaning may depend on that."""


class Occasion(NamedTuple):
    """On which a key is named."""

    time: int = sys.maxsize
    test_mode: bool = False


class MarkedKey(NamedTuple):
    mark: str
    key: str | None
    """None once its object has been deleted or erased."""


class KeyTaken(NamedTuple):
    time: int
    key: str
    former: MarkedKey | None


@dataclass(eq=False)
class Message:
    """One queue message, and what becomes of it."""

    received: Received
    suspect: bool = False
    arrival: Arrival | None = None
    read_schema: ReadSchema | None = None
    stored: bool = False
    pinned: bool = False
    redo_runs: dict[str, Run] = field(default_factory=dict)
    """The waiting runs that a redo is for."""
    is_replay: bool = False
    """Some of those are being replayed."""
    seen_runs: set[str] = field(default_factory=set)
    """The ids of the runs that its events make."""
    routed_runs: set[str] = field(default_factory=set)
    """Those of `redo_runs` whose event some mapping has taken."""
    returns_after: list[float] = field(default_factory=list)
    """Seconds after which it should be received again. If there are none, it is deleted."""
    leaves_records_to: set["Message"] = field(default_factory=set)
    """The redos in this batch that took a record which it has too."""
    lock: threading.Lock = field(default_factory=threading.Lock)

    @property
    def has_come_back(self) -> bool:
        """An earlier try may have done anything, and stored no run."""
        return self.received.receives > 1 or self.suspect


@dataclass(frozen=True, slots=True)
class Lacking:
    """Why an event lacks something that its mapping reads from the source's API."""

    failure: DeliveryFailure
    required: bool


@dataclass(frozen=True, eq=False)
class RoutedEvent:
    message: Message
    arrival: Arrival
    event: Event
    order: Entry
    """What the event is ordered by."""
    lacking: Lacking | None = None
    relink: Run | None = None
    """The run that it is for, where the arrival and the event only stand in for real ones."""

    @property
    def is_dated_by_arrival(self) -> bool:
        return abs(self.order.time - self.order.arrived[0]) <= 1

    @property
    def looked_up_at(self) -> int:
        """0 where that is its own time. A webhook's headers are the sender's, and have no say."""
        return int(self.arrival.headers.get(LOOKED_UP_AT, 0)) if self.arrival.backfill else 0

    def first_arrived(self, time: int) -> Entry:
        """Its order, where this is a repeat of an event that came at that time."""
        order = structs.replace(self.order, arrived=(time, self.order.arrived[1]))
        return structs.replace(order, time=time) if self.is_dated_by_arrival else order

    def order_for(self, run: Run) -> Entry:
        """A repeat can take the place of a run's arrival, but the first one still counts."""
        if round(self.arrival.received, 3) == run.started:
            return self.order
        is_exact = self.is_dated_by_arrival and run.event_time  # `started` is rounded.
        return self.first_arrived(time_of_run(run) if is_exact else round(run.started * 10**6))

    def redo_runs(self, mapping_id: str) -> list[Run]:
        runs = self.message.redo_runs.values()
        return [run for run in runs if run.mapping_id == mapping_id and run.is_for(self.event)]


@dataclass(frozen=True, slots=True)
class ListRole:
    """What a parent's child list says of a record."""

    removal: Entry | None = None
    """The record is not in the newest list, which this entry says to its row."""
    may_create: bool = True
    warning_only: bool = False
    """Its run carries a warning, and leaves the row alone."""
    arrived: tuple[int, int] | None = None
    """Its event's first arrival, where the list has recorded that."""
    lives_on: bool = False
    """Its object has only changed its key, so `removal` takes away its values and never the row."""
    moving_run: str = ""
    """The id of the run that writes that object under its new key."""
    if_written: bool = False
    """The row may be another's, so `removal` counts only where its ledger has an event of the parent."""
    stayed_until: int = 0
    """Its row has been kept from its event up to that time, though a list that came earlier had it removed."""


@dataclass(frozen=True, slots=True)
class KeyHistory:
    """Of an object whose key may change, as it was known when its record was mapped."""

    every: Sequence[str]
    """Its keys in all their spellings, the newest first."""
    formers: Sequence[str]
    """The earlier ones, one for each row."""
    removal: Entry
    """What says to their rows that it has left."""
    changed_at: int
    """By when it had the newest."""
    has_left: bool
    """Their ledgers all know that, and this run has no warning to repeat."""
    shared: Sequence[str]
    """Those whose rows other objects have too. A record of its own takes its values out of each."""
    redundant: Sequence[str]
    """Those whose rows are deleted unless they take the newest key: it has absorbed them, or they have left a list."""
    still_holds: Callable[[], bool]


@dataclass(frozen=True, slots=True)
class MergeRole:
    """A record's part in a merge."""

    absorbs: Sequence[str] = ()
    """The keys of the records that are merged into this one, the one whose values count most first."""
    may_create: bool = True
    is_leftover: bool = False
    """It deletes the row of a record that was absorbed."""
    survivor: str | None = None
    """The key whose row it writes: of the record that it has been merged into, or the one that it has changed to."""
    secondary: bool = False
    """It was not the primary record of that merge."""
    merged_at: int = 0
    merged_ids: Sequence[str] = ()
    """Under a key that is no id: other ids that count as its object's, such as those of merged objects."""
    former_id: str = ""
    """Under such a key: of the object that the event is about, which has been merged since."""


@dataclass(eq=False)
class PendingRecord:
    """One record of one event, until its run is stored."""

    routed: RoutedEvent
    record: Record
    run: Run
    """As stored, or with revision 0 where it is new."""
    files: dict[str, FileCopy] = field(default_factory=dict)
    row: str = ""
    """The key that the ledger knows its row by."""
    child: ListRole = field(default_factory=ListRole)
    merge: MergeRole = field(default_factory=MergeRole)
    keys: KeyHistory | None = None
    key_taken: KeyTaken | None = None
    """Where this event is the first that shows its object to have come to its key."""
    has_outrun_its_row: bool = False
    """Its item's newest key is one that no row has taken, as the filters held that event back."""
    may_have_set_its_key: bool = False
    """Its list has this event for one in which its item was written."""
    keys_of_item: Sequence[str] = ()
    """All that it is known to have had, also those that have passed to other items."""
    vacated_at: Callable[[str], int] = lambda key: 0
    """When another item of its list last took a row away from that key, before this one came to it."""
    links: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """By field name, as `Entry.links` has them."""
    linked_rows: dict[str, str | None] = field(default_factory=dict)
    """For a relink, the row that each linked record has now."""
    meanings: Meanings = field(default_factory=dict)
    """Of the keys that it links to or looks up."""
    named_since: Since = field(default_factory=dict)
    whole_event: Event | None = None
    """Its event with the members that were carried over from earlier ones."""
    updates: bool = False
    """Its record `may_update`, and has a row from an event that passed."""
    has_its_row: Callable[[], bool] | None = None
    """Asks that anew, where it could."""
    taking_back: Literal["cells", "row"] | None = None
    """The filters should have held it back. With `cells`, an event that the ledger has dropped holds its row."""

    @property
    def message(self) -> Message:
        return self.routed.message

    @property
    def newest_key(self) -> str:
        """The one whose row it writes."""
        return self.merge.survivor or self.record.key or ""

    @property
    def own_keys(self) -> list[str]:
        """All that its object is known to have had, the newest first."""
        return list(dict.fromkeys([self.newest_key, self.record.key or "", *(self.keys.every if self.keys else ())]))

    @property
    def holder_ids(self) -> list[str]:
        """All that `RowState.left` may know it by."""
        return [*self.merge.merged_ids, *dict.fromkeys(filter(None, [self.record.parent, holder_id(self.record)]))]

    @property
    def stands_for_its_event(self) -> bool:
        """Whether its key is the random id that its request got on arrival, which no later event can have."""
        return self.row == self.record.key and self.row.startswith(self.routed.arrival.id) and not self.record.parent

    @property
    def order(self) -> Entry:
        order = self.routed.order_for(self.run)
        return structs.replace(order, arrived=self.child.arrived) if self.child.arrived else order


def holder_id(record: Record) -> str | None:
    """Of the object that has its key. An item's own may be unique only within its parent."""
    return record.parent and holder_id_of(record.parent, record.item_id)


def holder_id_of(parent: str, item: str | None) -> str:
    return f"{parent} {item}" if item else parent


def subject_of(object_id: str) -> str:
    return digest(object_id, length=8)


DoneStatus = Literal["delivered", "filtered", "stale", "unmatched", "replaced"]
Action = Literal["created", "updated", "deleted"]


@dataclass(frozen=True, slots=True)
class Done:
    status: DoneStatus
    action: Action | None = None
    record_id: str | None = None
    url: str | None = None
    written: frozenset[str] = frozenset()
    """Field names, as the mapping has them."""
    notes: tuple[Problem, ...] = ()
    former_key: str | None = None
    """Of a row that has just taken a new one."""
    former_id: str | None = None
    """In some apps its id changes with its key."""
    joined_keys: Sequence[str] = ()
    """Of the rows that have become part of this one."""
    kept_keys: Sequence[str] = ()
    """Its former ones whose rows have not come along."""
    reopens: str = ""
    """The id of another run, which has to be played again for what this one has changed."""


Result = Done | DeliveryFailure

Given = TypeVar("Given")
Made = TypeVar("Made")


def in_parallel(function: Callable[[Given], Made], items: Iterable[Given], threads: int = 10) -> list[Made]:
    """For calls that mostly wait on the network."""
    listed = list(items)
    if len(listed) < 2:
        return [function(item) for item in listed]
    with ThreadPoolExecutor(min(threads, len(listed))) as pool:
        return list(pool.map(function, listed))
