"""Reads all that a stack stores, and decides what is a person's. It changes nothing."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain

from botocore.exceptions import ClientError

from hookmap.model import jsontext
from hookmap.model.event import Event
from hookmap.model.gaps import has_gap
from hookmap.model.record import Record
from hookmap.pipeline.alerts.failures import quotes_one_of
from hookmap.pipeline.deliver.carry_over.doubt import CARRIED_OVER
from hookmap.pipeline.deliver.compiled_mapping import LiveMapping
from hookmap.pipeline.deliver.erased.items import reads_a_shortened_list, reads_single_items
from hookmap.pipeline.deliver.live_mappings import MappingSet
from hookmap.pipeline.deliver.units import in_parallel
from hookmap.pipeline.drift.affected_mappings import dependents
from hookmap.pipeline.erasure.screen import events_in
from hookmap.pipeline.erasure.words import words_in
from hookmap.pipeline.events import BACKFILL_NAME, backfill_name, layout_of
from hookmap.store.alerts import ALERTS_KEY, read_alerts
from hookmap.store.aws.bucket import folder_of
from hookmap.store.aws.clients import error_code
from hookmap.store.aws.table import ONLY, Item, Key
from hookmap.store.messages import Arrival
from hookmap.store.rows.carried_copies import CARRIED
from hookmap.store.rows.ledger import FIRST_LOAD, FORGOTTEN, RowState, state_in, unfolded
from hookmap.store.rows.source_copies import copy_key, side_name
from hookmap.store.runs import NO_MAPPING, RECORD_DIGITS, Run
from hookmap.store.serialize import unpack
from hookmap.store.store import Store
from hookmap_tools.operations.authoring.profile import FAR_FUTURE
from hookmap_tools.operations.erase.cutter import Cutter
from hookmap_tools.operations.erase.values import Values

_PAGE = 1000
_OVERLAP = 2048
_AUTHORED = ("CATALOG", "MAPPING")


@dataclass(frozen=True, slots=True)
class FoundEvent:
    arrival: Arrival
    rest: bytes | None
    """The body to keep, where other people's records came in the same request."""
    gone: list[str]
    """The ids of the events that go whole."""


@dataclass(slots=True)
class Found:
    events: list[FoundEvent] = field(default_factory=list)
    runs: dict[str, Run] = field(default_factory=dict)
    rows: dict[str, RowState] = field(default_factory=dict)
    """The ledgers of those runs' records that have a row, by the first digits of the runs' ids."""
    items: dict[Key, Item] = field(default_factory=dict)
    """Of every other kind."""
    objects: set[str] = field(default_factory=set)
    authored: set[str] = field(default_factory=set)
    """Pushed files that have a value. They are the user's to change."""
    messages: Counter[str] = field(default_factory=Counter)
    """By queue."""

    @property
    def queued_bodies(self) -> set[str]:
        """The objects that are the bodies of requests which are not stored yet."""
        stored = {folder_of(event.arrival.id) + "body" for event in self.events}
        return {name for name in self.objects - stored if name.endswith("/body")}

    def __bool__(self) -> bool:
        return bool(self.events or self.runs or self.items or self.objects or self.messages.total())


def kind_of(item: Item) -> str:
    return str(item["pk"].partition("#")[0])


def find(store: Store, values: Values, until: float, progress: Callable[[int], None]) -> Found:
    """In the table and the bucket. Events that arrived after `until` are new, and stay."""
    found, catalog = Found(), store.catalog()
    holding = set(_objects_holding(store, values, progress))
    arrival_ids = {name.split("/")[1] for name in holding if name.startswith("events/")}
    for item in _items(store, progress):
        if not (values.within(item) or item.get("object") in holding):
            continue
        kind, _, name = item["pk"].partition("#")
        if kind in _AUTHORED:
            found.authored.add(f"version {int(item['sk'])} of {catalog.name_of(name)}" if name else "the connections")
        elif kind == "RUN":
            if (run := unpack(item["packed"], Run)).started <= until:
                found.runs[run.id] = run
        elif kind == "EVENT" and item["sk"] == ONLY:
            arrival_ids.add(name)
        else:
            found.items[item["pk"], item["sk"]] = item
    arrivals = [arrival for arrival in in_parallel(store.arrivals.get, arrival_ids) if arrival]
    new_folders = tuple(folder_of(arrival.id) for arrival in arrivals if arrival.received > until)
    found.objects = {name for name in holding if not name.startswith(new_folders)}
    runs = _runs_of(store, {arrival.id for arrival in arrivals})
    cutter = Cutter(store, values)
    for arrival in arrivals:
        if arrival.received <= until:
            _divide(store, cutter, arrival, runs[arrival.id], found)
    if found.runs:
        _add_carried_runs(store, found, until)
        _add_alerts(store, found)
        _add_what_runs_wrote(store, found, progress)
    return found


def _add_carried_runs(store: Store, found: Found, until: float) -> None:
    """The run of a small event has values from the person's other events, and perhaps not the one looked for."""
    records = {(run.mapping_id, run.key) for run in found.runs.values() if run.key is not None}
    for runs in in_parallel(lambda record: store.runs.of_key(*record), records):
        carried = (run for run in runs if any(problem.code == CARRIED_OVER.code for problem in run.problems))
        found.runs |= {run.id: run for run in carried if run.started <= until}


def _add_alerts(store: Store, found: Found) -> None:
    """An alert can quote a value of their record's, such as a name that is no option, and not the one looked for."""
    catalog = store.catalog()
    own = {name for name, settings in catalog.connections.items() if settings["type"] == "hookmap"}
    if not own:
        return
    if any(quotes_one_of(cause.facts, found.runs) for cause in read_alerts(store.table).causes):
        found.items[ALERTS_KEY] = store.table.get(ALERTS_KEY) or {}
    listeners = [one.id for one in dependents(store, catalog) if one.model.source.connection in own]
    arrival_ids = {run.arrival_id for run in store.runs.newest_first(listeners, 0, FAR_FUTURE, _PAGE)}
    arrival_ids -= {event.arrival.id for event in found.events}
    alerts = [
        arrival
        for arrival in in_parallel(store.arrivals.get, arrival_ids)
        if arrival
        and arrival.connection in own
        and any(quotes_one_of(one.body, found.runs) for one in events_in(arrival, arrival.body, catalog.connections))
    ]
    found.events += [FoundEvent(arrival, None, []) for arrival in alerts]
    found.runs |= {run.id: run for runs in _runs_of(store, {one.id for one in alerts}).values() for run in runs}


def _items(store: Store, progress: Callable[[int], None]) -> Iterator[Item]:
    after = None
    while True:
        page, after = store.table.scan(after, _PAGE, consistent=True)
        yield from page
        progress(len(page))
        if after is None:
            return


def _objects_holding(store: Store, values: Values, progress: Callable[[int], None]) -> Iterator[str]:
    def holds(name: str) -> bool:
        try:
            if "/files/" not in name:
                return values.within(store.bucket.get(name))
            tail = " ".join([name, *map(str, store.bucket.describe(name) or ()), ""]).encode()
            for chunk in chain([b""], store.bucket.chunks(name)):  # An attachment can be far larger than memory.
                if values.in_text((tail := tail[-_OVERLAP:] + chunk).decode(errors="replace")):
                    return True
        except ClientError as error:
            if error_code(error) != "NoSuchKey":
                raise
        return False

    for names in pages_of(store, ""):
        yield from (name for name, held in zip(names, in_parallel(holds, names), strict=True) if held)
        progress(len(names))


def pages_of(store: Store, folder: str) -> Iterator[list[str]]:
    after = ""
    while names := store.bucket.names(folder, after, _PAGE):
        yield names
        after = names[-1]


def _runs_of(store: Store, arrival_ids: set[str]) -> dict[str, list[Run]]:
    mapping_ids = [NO_MAPPING, *(listing.id for listing in store.catalog().everything().values())]
    history = store.runs.newest_first(mapping_ids, 0, FAR_FUTURE, _PAGE) if arrival_ids else ()
    by_arrival = defaultdict[str, list[Run]](list)
    for run in store.runs.get_many(run.id for run in history if run.arrival_id in arrival_ids).values():
        by_arrival[run.arrival_id].append(run)
    return by_arrival


def _divide(store: Store, cutter: Cutter, arrival: Arrival, runs: list[Run], found: Found) -> None:
    """An event goes whole, with the name and address beside the value, unless it has other people's records too."""
    connections, body = cutter.connections, _body_of(store, arrival)
    versions = cutter.keyed_by(runs)
    rest = cutter.rest_of(arrival, body, versions)
    events = events_in(arrival, body, connections)
    if arrival.backfill:
        arrival = replace(arrival, headers=arrival.headers | {BACKFILL_NAME: backfill_name(arrival, body)})
    remaining = events_in(arrival, rest, connections)
    if rest and not events and layout_of(arrival, rest, connections).items[0].in_batch:
        # The batch has failed whole, and its one run stands for the other people's events too.
        found.events.append(FoundEvent(arrival, rest, []))
        return
    lost, cut_out = _lost_words(events, remaining), _lost_keys(versions, events, remaining)
    theirs = [
        run
        for run in runs
        if run.id in found.runs
        or run.is_erased
        or not any(map(run.is_for, remaining))
        or (run.mapping_id, run.key) in cut_out
        or _is_keyed_by(run, lost.get(run.event_id, set()))
    ]
    # A mapping that takes the same event whole may have written something of their item's.
    shared, expanding = {run.event_id for run in theirs}, {run.mapping_id for run in theirs}
    others = {run.id for run in runs if run.event_id not in shared or run.mapping_id in expanding}
    their_ids = {run.id for run in theirs}
    others -= their_ids
    if not others or not (theirs or len(events) > 1 or any(cutter.is_only_an_item(one, versions) for one in events)):
        rest, remaining, others = None, [], set()
    undecided = [run for run in runs if run.id not in their_ids and run.id not in others]
    others |= {run.id for run in undecided if _stands_apart(cutter.mappings, run, remaining)}
    kept = {event.id for event in remaining}
    found.events.append(FoundEvent(arrival, rest, [event.id for event in events if event.id not in kept]))
    found.runs |= {run.id: run for run in runs if run.id not in others}


def _lost_words(events: list[Event], remaining: list[Event]) -> dict[str, set[str]]:
    """By the id of each event that stays."""

    def words_of(event: Event) -> set[str]:
        return words_in(jsontext.dumps(event.body).decode())

    after = {event.id: event for event in remaining}
    shortened = (event for event in events if event.id in after and event.body != after[event.id].body)
    return {event.id: words_of(event) - words_of(after[event.id]) for event in shortened}


def _lost_keys(mappings: set[LiveMapping], events: list[Event], remaining: list[Event]) -> set[tuple[str, str]]:
    """With their mappings' ids. The run of an item with no id may have nothing else that shows whose it is."""

    def keys(mapping: LiveMapping, some: list[Event]) -> set[tuple[str, str]]:
        records = (record for event in some for record in mapping.bare.map(event))
        return {(mapping.id, record.key) for record in records if record.key and not _needs_its_erased_item(record)}

    shortened = {event.id for event in remaining}
    before = [event for event in events if event.id in shortened]
    return {key for mapping in mappings for key in keys(mapping, before) - keys(mapping, remaining)}


def _needs_its_erased_item(record: Record) -> bool:
    """As a team's does that lists its members' names. It is then the erased member's too."""
    return record.failed and has_gap(record.data) and any(problem.code == "cut_list" for problem in record.problems)


def _stands_apart(live: MappingSet, run: Run, remaining: list[Event]) -> bool:
    """Whether the run is that of another item, or reads none of the lists that have lost one."""
    mapping = next(live.readable([run.mapping] if run.mapping in live else []), None)
    event = next(filter(run.is_for, remaining), None)
    if not (mapping and event and (mapping.id, mapping.version) == (run.mapping_id, run.version)):
        return False
    return reads_single_items(mapping, event) or not reads_a_shortened_list(mapping, event)


def _is_keyed_by(run: Run, words: set[str]) -> bool:
    """A record with no key of its own has its event's id and its position, which is not a word of the body."""
    key = run.key or ""
    return not run.goes_by_position and key != run.event_id and not words.isdisjoint(words_in(key))


def _body_of(store: Store, arrival: Arrival) -> bytes:
    try:
        return arrival.with_body(store.bucket)
    except ClientError as error:
        if error_code(error) != "NoSuchKey":
            raise
        return b""


def _add_what_runs_wrote(store: Store, found: Found, progress: Callable[[int], None]) -> None:
    """The ledger's rows and the source copies of these runs, which may have a name and not the address."""
    runs, records = found.runs, {run_id[:RECORD_DIGITS] for run_id in found.runs}
    for item in _items(store, progress):
        kind, _, name = item["pk"].partition("#")
        is_theirs = kind == "SOURCE" and name[:RECORD_DIGITS] in records
        if kind == "SOURCE" and not is_theirs:  # It may be under a key that the record has had since.
            copies = store.carried_copies if item["sk"] == CARRIED else store.source_copies
            is_theirs = any(entry.token in runs for entry in copies.open(item).events)
        elif kind == "ROW":
            state = state_in(item)
            own = (entry for entry in unfolded(state.entries) if entry.token.removesuffix(FIRST_LOAD) in runs)
            cells = (cell for entry in own for cell in entry.cells.values())
            is_theirs = any(cell not in (None, FORGOTTEN) for cell in cells)
            writers = records.intersection(entry.token[:RECORD_DIGITS] for entry in state.entries)
            found.rows |= dict.fromkeys(writers if state.record_id else (), state)
        if is_theirs:
            found.items[item["pk"], item["sk"]] = item
    _add_side_copies(store, found)


def _add_side_copies(store: Store, found: Found) -> None:
    """They are named after the objects of the copies that have been found, and may have nothing else of theirs."""
    copies = (item for (name, sort), item in found.items.items() if name.startswith("SOURCE#") and sort != CARRIED)
    addresses = {one.address for item in copies for one in store.source_copies.open(item).events}
    mappings = {run.mapping_id for run in found.runs.values()}
    sides = (copy_key(mapping, side_name(address)) for mapping in mappings for address in addresses - {""})
    found.items |= store.table.get_many(sides)
