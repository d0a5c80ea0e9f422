"""Whether a record deserves one more try with a freshly read schema and token."""

from hookmap.api.outcome import DeliveryFailure, Rejected
from hookmap.engine.field.match_options import UNMATCHED_PERSON
from hookmap.model.problem import errors
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.schema_cache import REREAD_SECONDS
from hookmap.pipeline.deliver.units import PendingRecord
from hookmap.store.store import Store

_PEOPLE_SECONDS = 60


def mapping_needs_refresh(pending: PendingRecord, bound: BoundMapping, batch_started: float) -> bool:
    """Whether the record may have been mapped against options, fields or people that have since changed."""
    record, age = pending.record, batch_started - bound.read_at
    codes = {problem.code for problem in record.problems}
    if codes.intersection(UNMATCHED_PERSON) and age > _PEOPLE_SECONDS:
        return True
    needs_options = record.new_options or "no_such_option" in codes
    may_fail_on_schema = record.failed and (errors(bound.plan.problems) or age > REREAD_SECONDS)
    return age > 0 and bool(needs_options or may_fail_on_schema or pending.run.replay)


def rejection_needs_refresh(store: Store, failure: DeliveryFailure, bound: BoundMapping, batch_started: float) -> bool:
    if not isinstance(failure, Rejected):
        return False
    if failure.stale_schema and bound.read_at < batch_started:
        return True
    if not bound.traits.own_rows and any(reference.links_rows for reference in bound.plan.references):
        return True  # A linked row may have been deleted by hand, which each app words in its own way.
    age = store.clock.now() - batch_started
    return store.secrets.get(bound.mapping.model.destination.connection, age) != bound.secret
