"""Why an event that is now filtered may have been right to pass after all, or cannot safely be taken back."""

from hookmap.model.references import SourceData
from hookmap.pipeline.deliver.carry_over.copies import carried_by
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.live_mappings import MappingSet
from hookmap.pipeline.deliver.references.copy_views import View
from hookmap.pipeline.deliver.references.linked_keys import Wanted
from hookmap.pipeline.deliver.references.lookups import Lookups
from hookmap.pipeline.deliver.references.rekeyed import lookups_of
from hookmap.pipeline.deliver.units import PendingRecord
from hookmap.pipeline.deliver.verdicts.filter_rule import FilterRule
from hookmap.pipeline.events import time_of_run
from hookmap.store.rows.ledger import RowState
from hookmap.store.runs import is_run_of
from hookmap.store.store import Store


class Doubts:
    def __init__(
        self, store: Store, bound: BoundMapping, mappings: MappingSet, lookups: Lookups, rule: FilterRule
    ) -> None:
        self._store = store
        self._bound = bound
        self._mappings = mappings
        self._lookups = lookups
        self._rule = rule

    def about(self, pending: PendingRecord, state: RowState) -> str | None:
        """For a correction."""
        routed = pending.routed
        if not self._rule.gave(pending.run.verdict):
            return "the filters, or what they read, may have been edited since"
        if self._has_moved(pending, state):
            return "its record has changed its key, or has been merged"
        is_whole = not (routed.lacking or routed.event.shortened or pending.record.in_doubt)
        if not (is_whole and self.knows_the_lookups(pending) and self._knows_the_members(pending)):
            return "what the filters read is not known as it was at the event's time"
        return None

    def _has_moved(self, pending: PendingRecord, state: RowState) -> bool:
        record = pending.record
        if state.absorbed or pending.merge.absorbs or (pending.keys and pending.keys.formers):
            return True
        if not self._bound.follows_keys(pending.routed.event):
            return False
        own = (entry.token for entry in state.entries if entry.parent == record.parent)
        return record.parent in state.left or not all(
            is_run_of(token, pending.run.mapping_id, record.key or "") for token in own
        )

    def knows_the_lookups(self, pending: PendingRecord) -> bool:
        """Those of the filters, as they were at the event's time."""

        def is_known(wanted: Wanted, view: View) -> bool:
            data = self._lookups.data_in(wanted, view.at(pending.order.time))
            if not (isinstance(data, SourceData) and data.is_as_it_was):
                return False
            is_test_record = data.test_mode and not pending.routed.event.test_mode
            runs = self._store.runs.of_key(self._mappings[wanted.mapping].id, wanted.key)
            return not (is_test_record or any(run.is_erased for run in runs))

        tests_links = any(one.links_rows for one in self._rule.references)
        tested = {one.mapping for one in self._rule.references}
        return not tests_links and all(
            is_known(one, view) for one, view in lookups_of(pending) if one.mapping in tested
        )

    def _knows_the_members(self, pending: PendingRecord) -> bool:
        members, run = carried_by(pending, self._bound), pending.run
        if members is None or (pending.whole_event is None and members.settles_filters(pending.record.data)):
            return True
        others = self._store.runs.of_key(run.mapping_id, pending.newest_key)
        earlier = [one for one in others if one.attempts and not one.relink and time_of_run(one) <= pending.order.time]
        return not any(one.is_erased for one in others) and all(self._rule.gave(one.verdict) for one in earlier)
