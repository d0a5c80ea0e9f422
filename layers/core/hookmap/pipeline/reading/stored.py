"""A run's event from history, as its mapping saw it: with what was fetched for it then."""

from collections.abc import Collection

from hookmap.model.event import Event
from hookmap.pipeline.events import stored_event
from hookmap.pipeline.reading.connect import Compiled, interest_in, reader_type
from hookmap.readers.completion import completion_of, fill_gaps
from hookmap.store.messages import Arrival
from hookmap.store.runs import Run
from hookmap.store.store import Store


def completed_event(
    store: Store, run: Run, mapping: Compiled, looked_up: Collection[str] = ()
) -> tuple[Arrival, Event, int] | None:
    """As `stored_event`. It asks the source for nothing."""
    stored, reader = stored_event(store, run, mapping.connections), reader_type(mapping.connections, run.connection)
    if not (stored and reader):
        return stored
    arrival, event, position = stored
    if completion := completion_of(reader, event, interest_in(mapping, event.type, looked_up)):
        completion.fetched = store.reading.fetched(arrival.id)
        fill_gaps(reader, completion, {})
        event = completion.event
    return arrival, event, position
