"""Sending existing records down the same path as live events."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

from hookmap.mapping.model import MappingFile
from hookmap.model import jsontext
from hookmap.model.problem import ProblemError
from hookmap.model.values import format_instant, is_blank
from hookmap.model.wording import first_few
from hookmap.paths import compile_path
from hookmap.pipeline.events import CREATED, FOUND_BY, FROM_FILE, IN_HISTORY
from hookmap.pipeline.reading.connect import reader_type
from hookmap.project.compile import plan_for
from hookmap.sources import source_for
from hookmap.sources.hubspot.source import OBJECT_TYPES
from hookmap.sources.kit.members import member
from hookmap.sources.kit.sample import is_whole_event, sample_events
from hookmap.store import messages
from hookmap.store.messages import Arrival, Backfill
from hookmap.transforms.date.times import instant_of, read_time
from hookmap_tools.operations.ingest.by_age import may_share_rows, oldest_first
from hookmap_tools.operations.ingest.csv_files.layout import Exported
from hookmap_tools.operations.ingest.export_file import ExportFile
from hookmap_tools.operations.release.versions import listing_of, live_version
from hookmap_tools.operations.stack import Stack

_BATCH_SIZE = 100


class Ready(NamedTuple):
    body: bytes
    event_type: str
    time: str | None
    is_event: bool = False
    created: int = 0
    """Where its object may share a row, and says when it was made."""
    keeps_its_key: bool = False


class Backfiller:
    def __init__(
        self,
        stack: Stack,
        mapping: str,
        file: Path,
        *,
        time: str | None,
        event_type: str | None,
        as_of: float | None = None,
    ) -> None:
        """`as_of` is when all of the file was true, where `time` is the path of each record's own time."""
        if as_of is not None and time:
            raise ProblemError(
                "bad_usage", "--as-of and --time both say when a record was true.", fix="give one of them"
            )
        if as_of is not None and as_of > stack.store.clock.now():
            message = "--as-of is in the future, so the file would outrank every webhook until then."
            raise ProblemError("bad_usage", message, fix="give the time of the export, or now")
        catalog, self._listing = listing_of(stack, mapping)
        data = live_version(stack, self._listing).data
        model = MappingFile.model_validate(data)
        source, spelled = model.source, jsontext.dumps(data)
        named = [name for name in source.named_events if name not in source.delete_on]
        self._plan = plan_for(model, catalog.connections, None)
        self._name = mapping
        self._needs_time = time is None and as_of is None and b"$event.time" in spelled
        self._needs_type = event_type is None and b"$event.type" in spelled and len(named) != 1
        if event_type and not self._plan.listens(event_type):
            fix = f"give --event one of: {', '.join(source.events)}"
            raise ProblemError("not_listening", f'{mapping} does not listen to "{event_type}".', fix=fix)
        self._event_type = event_type
        self._stack = stack
        self._connection = source.connection
        self._settings = catalog.connections[source.connection]
        self._source = source_for(self._settings)
        matching = (name for name in self._source.event_types if source.events and self._plan.listens(name))
        self._usual_type = next((name for name in (*named, *matching) if not self._plan.deletes(name)), "")
        kinds = {self._plan.dialect.kind(name) for name in source.events}
        is_one_kind = len(kinds) == 1 and kinds <= OBJECT_TYPES.keys()
        self._needs_kind = self._settings["type"] == "hubspot" and not (source.key or event_type or is_one_kind)
        self._reader = reader_type(catalog.connections, source.connection)
        self._time = compile_path(time) if time else None
        self._goes_by_age = may_share_rows(model) and not time
        self._has_own_key = source.key is not None
        self._last_sent = 0.0
        # Rounded down as the apps' own times are, so that no later change can count as older.
        self._as_of = None if as_of is None else format_instant(datetime.fromtimestamp(int(as_of), UTC))
        self._file = file
        self.export = ExportFile(file, model, self._plan, self._settings)
        self.passed_over = self.export.passed_over

    @contextmanager
    def checked(self, progress: Callable[[int], None] = lambda count: None) -> Iterator[tuple[int, Iterator[Arrival]]]:
        """The number of records, and the records. All are read first, so that a bad one stops the job unsent."""
        with oldest_first(self._all_ready(progress), attrgetter("created")) as (count, records):
            if self.passed_over and not count:
                message = f"The mapping listens to none of these events: {first_few(sorted(self.passed_over), 10)}."
                raise ProblemError("not_listening", message, fix="add them to source.events, or name another mapping")
            yield count, map(self._arrival, records)

    def _all_ready(self, progress: Callable[[int], None]) -> Iterator[Ready]:
        for exported in self.export:
            progress(1)
            try:
                ready = self._ready(exported)
            except ProblemError as error:
                message = f"{exported.place}: {error.problem.message}"
                raise ProblemError.of(replace(error.problem, message=message, file=str(self._file))) from None
            if ready:
                yield self._with_age(ready)

    def _with_age(self, ready: Ready) -> Ready:
        if not (self._reader and self._goes_by_age) or ready.is_event:
            return ready
        if (event := next(iter(sample_events(self._source, ready.body, ready.event_type)), None)) is None:
            return ready
        created = int(min(max(self._reader.created_at(event), 0), self._stack.store.clock.now()))
        is_followed = self._plan.key_may_change(event) or self._plan.item_keys_may_change(event)
        return ready._replace(created=created, keeps_its_key=self._has_own_key and not is_followed)

    def send(self, arrivals: Iterator[Arrival], progress: Callable[[int], None] = lambda count: None) -> None:
        store = self._stack.store
        while batch := list(islice(arrivals, _BATCH_SIZE)):
            self._stack.await_room()
            store.events.send_many(messages.encode(arrival.for_queue(store.bucket)) for arrival in batch)
            progress(len(batch))

    def _arrival(self, ready: Ready) -> Arrival:
        backfill = Backfill(self._listing.id, ready.event_type, ready.time, ready.is_event)
        # Of two records with one key, the later in the file counts, so no two may arrive at the same time.
        self._last_sent = max(self._stack.store.clock.now(), self._last_sent + 1e-6)
        headers = {FOUND_BY: IN_HISTORY, FROM_FILE: "true"} if self._as_of and not ready.is_event else {}
        # A key that passes between objects has to go by the order of loading.
        if ready.created and ready.keeps_its_key and not ready.time:
            headers[CREATED] = str(ready.created)
        return Arrival(secrets.token_hex(12), self._connection, self._last_sent, headers, ready.body, backfill)

    def _ready(self, exported: Exported) -> Ready | None:
        record, body = exported.record, self.export.body_of(exported.record)
        # An event keeps its own type, so that a charge is never read as a customer, nor a deletion as an update.
        own = exported.event_type or next((event.type for event in sample_events(self._source, body)), "")
        is_event = own != "" and jsontext.dumps(record) == body and is_whole_event(self._source, body)
        if self._reader and not (is_event or exported.event_type or self._event_type):
            shown = self._reader.event_shown_by(record, self._plan.listens)
            # A status may rule a record out. It never deletes a row: that takes the event itself.
            own = shown if shown and not self._plan.deletes(shown) else own
        if own and not (self._plan.listens(own) or own in self._plan.merge_types):
            if is_event or not self._event_type:
                self.passed_over[own] += 1
                return None
            own = ""  # The type was only guessed from the record's shape.
        if is_event:
            return Ready(body, own, None, is_event=True)
        if self._needs_type and not exported.event_type:
            raise ProblemError(
                "bad_usage", f"{self._name} reads $event.type, which this record lacks.", fix="give --event"
            )
        if self._needs_kind and not (own or member(record, "objectTypeId")):
            message = "The record does not say what kind of HubSpot object it is, and that is part of its key."
            raise ProblemError("bad_usage", message, fix="give --event, such as contact.creation")
        if self._needs_time:
            message = f"{self._name} reads $event.time, which this record lacks."
            raise ProblemError("bad_usage", message, fix="give --time or --as-of")
        return Ready(body, own or self._event_type or self._usual_type, self._time_of(record))

    def _time_of(self, record: Any) -> str | None:
        if self._time is None:
            return self._as_of
        if is_blank(value := self._time.get(record)):
            raise ProblemError("not_a_date", "There is nothing at the --time path.", fix="give the path in each record")
        zone = self._settings.get("timezone")
        return format_instant(instant_of(read_time(value, timezone=zone, locale=self._settings.get("locale")), zone))
