"""The history of each record. It is also how a repeat is known, and where a record waits or stays failed."""

import heapq
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, Literal

import msgspec
from msgspec import Struct

from hookmap.model.event import Event
from hookmap.model.problem import Problem
from hookmap.store.activity import Activity
from hookmap.store.aws.table import ConditionError, Item, Key, Table, sortable
from hookmap.store.formats import DAY, HISTORY_SECONDS
from hookmap.store.serialize import digest, pack, unpack

Status = Literal["delivered", "filtered", "stale", "unmatched", "failed", "waiting", "discarded", "replaced"]
"""`replaced` is not listed in history: other runs now stand for it, as when an unmatched event is replayed."""

NO_MAPPING = "-"
"""The mapping id of a run that stands for a whole event."""
LONGEST_NAME = 500
"""As much of an event's id and type as a run keeps."""
RECORD_DIGITS = 10
"""So many of a run id's first digits are its record's."""
_FEW_MAPPINGS = 3


class FieldRun(Struct, array_like=True, frozen=True):
    name: str
    path: str | None
    raw: Any
    value: Any
    state: Literal["written", "kept", "absent", "unsent"]
    """`kept`: the destination's cell stayed, because a newer event or the field's `write` rule says so."""


class Attempt(Struct, array_like=True, frozen=True):
    time: float
    version: int
    outcome: str


class Verdict(Struct, frozen=True, omit_defaults=True):
    """What came of filters that read other events too, and so may be shown wrong by a late one."""

    version: int
    rule: str
    """A digest of those filters, and of the settings behind what they read."""
    state: Literal["unwritten", "counts", "taken_back"] = "unwritten"
    creates: bool = False
    subject: str = ""
    """Stands for its object, where others may have had its key."""


class Run(Struct, frozen=True, omit_defaults=True, kw_only=True):
    id: str
    status: Status = "waiting"
    mapping_id: str = NO_MAPPING
    mapping: str = ""
    version: int = 0
    key: str | None = None
    connection: str
    arrival_id: str
    event_id: str = ""
    event_type: str = ""
    event_time: str = ""
    started: float
    updated: float = 0
    revision: int = 0
    """Counts its writes. 0 has not been stored."""
    fields: tuple[FieldRun, ...] = ()
    problems: tuple[Problem, ...] = ()
    attempts: tuple[Attempt, ...] = ()
    """The last few."""
    action: Literal["created", "updated", "deleted"] | None = None
    record_id: str | None = None
    url: str | None = None
    held_back_by: str | None = None
    """Why a filtered record has no row, for the records that refer to it."""
    departure: bool = False
    """Its record is not in its event, but has left that event's list."""
    relink: bool = False
    """It has no event, and brings its row's links up to date."""

    not_before: float = 0
    waiting_since: float | None = None
    held: bool = False
    """It waits for its mapping to be resumed."""
    in_line: bool = False
    """It waits for the time that it has booked in a backlog."""
    booking: tuple[str, float] | None = None
    """That backlog, and how many of its seconds the run has."""
    waits: int = 0
    failed_attempts: int = 0
    trouble_since: float | None = None
    excused_since: float | None = None
    """When a wait began that does not count towards the time for retries."""
    awaiting_since: float | None = None
    replay: bool = False
    lookups_renewed: float = 0
    """When a replay last asked for the newest data. Later replays read the same."""
    replay_version: int | None = None
    """Set where a replay asks for a version other than the live one."""
    is_correction: bool = False
    """A late event, and no person, asked for this replay. Its lookups see no change from after its own event."""
    corrections: int = 0
    """Counts the late events that have woken it, so that a try which is under way can tell."""
    first_version: int = 0
    verdict: Verdict | None = None

    @property
    def is_asked_for(self) -> bool:
        """A replay, where it has not been woken by a late event or by a record that it awaited."""
        return self.replay and not (self.is_correction or self.awaiting_since)

    @property
    def has_been_written(self) -> bool:
        """Or put among its row's events, where newer ones had overtaken it."""
        return bool(self.action) or any(one.outcome in ("delivered", "stale") for one in self.attempts)

    @property
    def is_erased(self) -> bool:
        return any(problem.code == "erased" for problem in self.problems)

    @property
    def goes_by_position(self) -> bool:
        """Its record is an item with no key, and so has the event's id and its position."""
        return (self.key or "").startswith(f"{self.event_id}:")

    def is_for(self, event: Event) -> bool:
        """A run with no event id stands for all the events of its arrival."""
        return self.event_id in ("", event.id[:LONGEST_NAME], (event.format1_id or "")[:LONGEST_NAME], event.place_id)


class Summary(Struct, array_like=True, frozen=True):
    """As much of a run as the indexes hold."""

    id: str
    status: Status
    mapping_id: str
    key: str | None
    event_type: str
    version: int
    codes: tuple[str, ...]
    updated: float
    revision: int
    arrival_id: str
    waiting_since: float | None
    event_id: str = ""


def needs_pin(run: Run, now: float) -> bool:
    """A new event outlasts a short wait anyway, and Sweep pins those of the waits that last."""
    return run.status == "failed" or (run.status == "waiting" and now - run.started > DAY)


def summary_of(run: Run) -> Summary:
    codes = tuple(dict.fromkeys(problem.code for problem in run.problems))
    return Summary(
        run.id, run.status, run.mapping_id, run.key, run.event_type[:200], run.version, codes,
        run.updated, run.revision, run.arrival_id, run.waiting_since, run.event_id[:200],
    )  # fmt: skip


def run_id(mapping_id: str, key: str | None, connection: str, event_id: str, place: int | str = 0) -> str:
    """The same for a repeat. Its first half is the record's, so one query finds all of a key's runs.

    `place` tells apart the runs of one event that have no key.
    """
    whole = digest(mapping_id, key, connection, event_id, place)
    return whole if key is None else record_of(mapping_id, key) + whole[RECORD_DIGITS:]


def record_of(mapping_id: str, key: str) -> str:
    """What the ids of its runs start with."""
    return digest(mapping_id, key, length=RECORD_DIGITS)


def is_run_of(run: str, mapping_id: str, key: str) -> bool:
    return run.startswith(record_of(mapping_id, key))


def _key(run: str) -> Key:
    return f"RUN#{run[:RECORD_DIGITS]}", run[RECORD_DIGITS:] or "?"


def summary_in(item: Item) -> Summary:
    return msgspec.json.decode(item["summary"], type=Summary)


class Runs:
    def __init__(self, table: Table, shards: int, seconds: int = HISTORY_SECONDS) -> None:
        self._table = table
        self._shards = shards
        self._seconds = seconds
        self.activity = Activity(table)

    def get(self, run: str) -> Run | None:
        return self.get_many([run]).get(run)

    def get_many(self, ids: Iterable[str]) -> dict[str, Run]:
        runs = (unpack(item["packed"], Run) for item in self._table.get_many(map(_key, ids)).values())
        return {run.id: run for run in runs}

    def put(self, run: Run, *, due: float | None = None) -> bool:
        """False, with nothing written, unless the stored revision is the one before `run`'s.

        `due` is when Sweep takes a waiting run up, if not at `not_before`.
        """
        item: Item = {"packed": pack(run), "revision": run.revision}
        item["summary"] = msgspec.json.encode(summary_of(run)).decode()
        if run.status != "replaced":
            item.update(hk=f"{run.mapping_id}#{int(run.id[-4:], 16) % self._shards}", hs=sortable(run.updated))
        if run.status == "failed":
            item.update(ok="failed", os=sortable(run.updated))
        elif run.status == "waiting":
            item.update(ok=f"held#{run.mapping_id}" if run.held else "due", os=sortable(due or run.not_before))
        else:
            item["expires"] = int(run.updated + self._seconds)
        self.activity.note(run.mapping_id, run.updated, held=run.held)
        try:
            self._table.put(_key(run.id), item, "attribute_not_exists(#pk) OR #revision = :was", was=run.revision - 1)
        except ConditionError as error:
            # The SDK sends a write again when its answer is lost, and the second one then meets the first.
            return error.current is not None and error.current["packed"] == item["packed"]
        return True

    def postpone(self, run: Summary, due: float) -> None:
        """Have Sweep leave a run that it has enqueued alone until `due`."""
        with suppress(ConditionError):
            self._table.update(
                _key(run.id),
                "SET #ok = :ok, #os = :os",
                "#revision = :was",
                ok="due",
                os=sortable(due),
                was=run.revision,
            )

    def settled(self, ids: Iterable[str]) -> set[str]:
        """Those of the ids whose runs are stored, and neither wait nor have failed."""
        return {run.id for run in self.get_many(ids).values() if run.status not in ("waiting", "failed")}

    def of_key(self, mapping_id: str, key: str) -> list[Run]:
        runs = self.of_record(record_of(mapping_id, key))
        return [run for run in runs if (run.mapping_id, run.key) == (mapping_id, key)]

    def of_record(self, digits: str) -> list[Run]:
        """Those whose ids begin with these `RECORD_DIGITS`."""
        return [unpack(item["packed"], Run) for item in self._table.partition(_key(digits)[0])]

    def newest_first(
        self, mapping_ids: Iterable[str], since: float, until: float, page: int = 200
    ) -> Iterator[Summary]:
        condition = "#hk = :hk AND #hs BETWEEN :since AND :until"
        times = {"since": sortable(since), "until": sortable(max(since, until))}

        def runs_of(mapping_id: str, number: int) -> Iterator[Summary]:
            shard = f"{mapping_id}#{number}"
            return map(
                summary_in, self._table.query(condition, index="history", backwards=True, page=page, hk=shard, **times)
            )

        def started(mapping_id: str, number: int, latest: float) -> Iterator[tuple[float, Summary | None]]:
            yield latest, None  # The merge asks for more only once it has come down to this time.
            yield from ((run.updated, run) for run in runs_of(mapping_id, number))

        latest = self._latest(mapping_ids)
        shards = [started(one, n, time) for one, time in latest.items() if time >= since for n in range(self._shards)]
        return (run for _, run in heapq.merge(*shards, key=lambda pair: -pair[0]) if run)

    def _latest(self, mapping_ids: Iterable[str], *, held: bool = False) -> dict[str, float]:
        ids = list(mapping_ids)
        known = self.activity.latest(held=held) if len(ids) > _FEW_MAPPINGS else None
        return dict.fromkeys(ids, math.inf) if known is None else {one: known[one] for one in ids if one in known}

    def that_may_hold(self, mapping_ids: Iterable[str]) -> list[str]:
        return list(self._latest(mapping_ids, held=True))

    def open_since(self, state: str, after: str) -> Iterator[tuple[str, Summary]]:
        """Those under one key of the index `open`, from a place in it, each with its place."""
        items = self._table.query("#ok = :state AND #os >= :after", index="open", state=state, after=after)
        return ((item["os"], summary_in(item)) for item in items)

    def failed(self) -> Iterator[Summary]:
        """Oldest first."""
        return self._open("failed")

    def waiting(self, due_by: float | None = None) -> Iterator[Summary]:
        return self._open("due", due_by)

    def held(self, mapping_id: str) -> Iterator[Summary]:
        return self._open(f"held#{mapping_id}")

    def _open(self, state: str, due_by: float | None = None) -> Iterator[Summary]:
        condition = "#ok = :state" if due_by is None else "#ok = :state AND #os <= :due"
        return map(summary_in, self._table.query(condition, index="open", state=state, due=sortable(due_by or 0)))


def since_erasure(runs: Sequence[Run]) -> list[Run]:
    """Of one record's. An erasure takes all that is stored of it, also from those events that lack the erased value."""
    erased = max((run.updated for run in runs if run.is_erased), default=0)
    return [run for run in runs if run.started > erased]
