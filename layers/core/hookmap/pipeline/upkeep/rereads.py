"""Has Deliver read the schemas that no event has renewed. Sweep itself has no tokens, and is outside the VPC."""

from collections.abc import Callable
from itertools import takewhile

from hookmap.store import messages
from hookmap.store.mappings.catalog import Catalog
from hookmap.store.messages import ReadSchema
from hookmap.store.store import Store

_FIRST_RETRY_SECONDS = 900


def ask_for_rereads(store: Store, catalog: Catalog, in_time: Callable[[], bool]) -> None:
    """Deliver deletes the note once it has read. Until then it is asked again, each time after twice as long."""
    now, live = store.clock.now(), {listing.id for listing in catalog.mappings.values()}
    for reread in takewhile(lambda _: in_time(), store.rereads.due(now)):
        overdue = now - reread.expiry
        if reread.mapping_id not in live or overdue > store.history_seconds:
            store.rereads.delete(reread)
            continue
        last_run = next(store.runs.newest_first([reread.mapping_id], 0, now, 1), None)
        since = min(reread.expiry, last_run.updated if last_run else now)
        store.rereads.put(reread, now + max(_FIRST_RETRY_SECONDS, overdue))
        store.events.send_many([messages.encode(ReadSchema(reread.mapping_id, reread.expiry, since))])
