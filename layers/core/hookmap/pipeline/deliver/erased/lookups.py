"""Keeps an old event that names a person only by id from getting their erased data through `lookupField`."""

from collections.abc import Sequence
from dataclasses import replace

from hookmap.api.outcome import DeliveryError, Rejected
from hookmap.model import jsontext
from hookmap.model.gaps import ERASED
from hookmap.model.references import References, SourceData, Unavailable
from hookmap.pipeline.bugs import may_pass, problem_or_raise
from hookmap.pipeline.deliver.batch import Batch
from hookmap.pipeline.deliver.compiled_mapping import LiveMapping
from hookmap.pipeline.deliver.erased.items import expands, record_paths, with_erased_items_checked
from hookmap.pipeline.deliver.references.first_named import occasion_of
from hookmap.pipeline.deliver.references.lookups import Lookups
from hookmap.pipeline.deliver.references.rekeyed import Rekeyed
from hookmap.pipeline.deliver.throttle.rate_limiter import STORE_BUSY, SharedRateLimiter
from hookmap.pipeline.deliver.units import Lacking, RoutedEvent, in_parallel
from hookmap.pipeline.erasure.age import erased_since, time_of
from hookmap.pipeline.erasure.cut import without_items
from hookmap.pipeline.erasure.words import words_in
from hookmap.store.erasures import Erased


class _Trial:
    """`References` that note which keys lead to data that was erased after `time`."""

    def __init__(self, references: References, erased: Erased, time: float) -> None:
        self._references = references
        self._erased = erased
        self._time = time
        self.keys: set[str] = set()

    def row_id(self, mapping: str, key: str) -> str:
        return key

    def source_data(self, mapping: str, key: str) -> SourceData | Unavailable | None:
        found = self._references.source_data(mapping, key)
        words = words_in(jsontext.dumps(found.data).decode()) if isinstance(found, SourceData) else ()
        if erased_since(self._erased, self._time, words):
            self.keys.add(key.lower())
        return found


def with_lookups_screened(
    batch: Batch, erased: Erased, mapping: LiveMapping, routed_events: Sequence[RoutedEvent]
) -> list[RoutedEvent]:
    """Such an event lacks its data because of `ERASED`, or loses the item that names them. New ones cost nothing."""
    old = [one for one in routed_events if time_of(one.arrival, one.event, one.order) <= erased.latest]
    if not old or all(reference.links_rows for reference in mapping.bare.references):
        return list(routed_events)
    limiter = SharedRateLimiter(batch.store, batch.deadline)
    lookups = Lookups(
        batch.store,
        batch.live_mappings,
        batch.mappings,
        batch.revision,
        limiter,
        share=False,
        reader=mapping,
        asks_for_history=False,  # That is screened as of each event's own time.
    )

    def erased_keys(routed: RoutedEvent) -> set[str]:
        references = Rekeyed(lookups, lookups, occasion_of(routed.order))
        trial = _Trial(references, erased, time_of(routed.arrival, routed.event, routed.order))
        mapping.bare.map(routed.event, trial, on_error=problem_or_raise)
        return trial.keys

    def screened(routed: RoutedEvent) -> RoutedEvent:
        try:
            if not (keys := erased_keys(routed)):
                return routed
            shorter = _without_items_naming(keys, routed, mapping) if expands(mapping) else None
            if shorter and not erased_keys(shorter):
                return with_erased_items_checked(mapping, shorter)
            return replace(routed, lacking=Lacking(Rejected(ERASED), required=True))
        except DeliveryError as error:  # It must not go on unscreened, as the next call may be answered.
            return replace(routed, lacking=Lacking(error.failure, required=True))
        except Exception as error:
            failure = STORE_BUSY if may_pass(error) else Rejected(problem_or_raise(error))
            return replace(routed, lacking=Lacking(failure, required=True))

    changed = dict(zip(old, in_parallel(screened, old), strict=True))
    return [changed.get(routed, routed) for routed in routed_events]


def _without_items_naming(keys: set[str], routed: RoutedEvent, mapping: LiveMapping) -> RoutedEvent | None:
    body = without_items(routed.event.body, lambda text: not keys.isdisjoint(words_in(text)), record_paths([mapping]))
    if body is None:
        return None
    event = routed.event
    return replace(routed, event=replace(event, body=body, shortened=True, as_sent=event.as_sent or event))
