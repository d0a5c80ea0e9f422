"""Takes a person out of requests, as the stack's live mappings divide them into records."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from hookmap.model.event import Event
from hookmap.model.problem import ProblemError
from hookmap.net.sandbox_redirect import transport_for
from hookmap.pipeline.deliver.compiled_mapping import LiveMapping
from hookmap.pipeline.deliver.erased.items import is_only_an_item, record_paths
from hookmap.pipeline.deliver.live_mappings import LiveMappings
from hookmap.pipeline.erasure.cut import RecordPaths, cut, cut_unknown
from hookmap.store.messages import Arrival
from hookmap.store.runs import Run
from hookmap.store.store import Store
from hookmap_tools.operations.erase.values import Values


class Cutter:
    def __init__(self, store: Store, values: Values) -> None:
        catalog = store.catalog()
        self.connections = catalog.connections
        self.mappings = LiveMappings(store, transport_for(store.aws.env)).all_live(catalog)
        self._names = {listing.id: name for name, listing in catalog.everything().items()}
        self._values = values

    def rest_of(self, arrival: Arrival, body: bytes, versions: Iterable[LiveMapping] = ()) -> bytes | None:
        """None if nothing of other people's is left."""
        if self._values.within(arrival.headers):
            return None
        own = self.mappings.readable(one.name for one in self.mappings.using(arrival.connection))
        return cut(arrival, body, self.connections, self._values.within, record_paths({*own, *versions}))

    def is_only_an_item(self, event: Event, versions: Iterable[LiveMapping]) -> bool:
        return is_only_an_item(self._values.within, event, list(versions))

    def keyed_by(self, runs: Iterable[Run]) -> set[LiveMapping]:
        """The versions that gave these runs their keys."""
        names, found = self._names, set()
        for mapping_id, version in {(run.mapping_id, run.version) for run in runs if run.mapping_id in names}:
            with suppress(ProblemError):
                found.add(self.mappings.version(names[mapping_id], version))
        return found

    def rest_of_unknown(self, body: bytes) -> bytes | None:
        return cut_unknown(body, self.connections, self._values.within, self._all_paths)

    @cached_property
    def _all_paths(self) -> RecordPaths:
        return record_paths(self.mappings.values())
