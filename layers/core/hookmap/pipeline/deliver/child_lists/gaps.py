"""Which rows the gaps stand for, in a list that an erasure has shortened."""

from collections.abc import Sequence

from hookmap.engine.plan import Plan
from hookmap.model.event import Event
from hookmap.model.gaps import ERASED, has_gap
from hookmap.model.problem import Problem
from hookmap.model.record import Record
from hookmap.pipeline.bugs import problem_or_raise
from hookmap.pipeline.deliver.order import ordering
from hookmap.store.rows.child_lists import ChildList
from hookmap.store.rows.ledger import Entry

_MAY_HAVE_LEFT = Problem(
    "left_its_list",
    "This record has left its list, unless it is the item that was erased from that list. Its row was kept.",
    "have the source send the list again, or delete the row by hand if its item has left",
    "warning",
)


def without_gaps(records: Sequence[Record]) -> list[Record]:
    return [record for record in records if not (record.key is None and ERASED in record.problems)]


def records_as_sent(plan: Plan, event: Event) -> list[Record] | None:
    """Those that it had before it got its gaps, if any. None where they are not known, as for a stored event."""
    if not (event.shortened and plan.extent(event) is not None and has_gap(event.body)):
        return []
    if (sent := event.as_sent) is None or (sent.shortened and has_gap(sent.body)):
        return None
    if plan.extent(sent) is not plan.extent(event):  # A gap loses the member that says that its own list goes on.
        return None
    records = plan.map(sent, on_error=problem_or_raise)
    return records if all(record.key is not None for record in records) else None


def stored_keys_of(records: Sequence[Record], known: ChildList) -> list[str]:
    """Only keys that the list has already, since a record's own may be what was erased."""
    formers = (key for record in records for key in known.item_keys.get(record.item_id or "", ())[:1])
    wanted = {key.casefold() for key in (*(record.key for record in records), *formers) if key}
    return [key for key in (*known.members, *known.kept, *known.left) if key.casefold() in wanted]


def doubts_about(listed: ChildList, event: Entry) -> dict[str, Problem]:
    """For a list whose gaps may be anyone's: a warning for each key that neither it nor a newer list has."""
    living = ordering.since_deletion(ordering.with_event(listed.events, event, corrects=False))
    place = next((at for at, entry in enumerate(living) if entry.token == event.token), None)
    if place is None or living[place].deletes:
        return {}
    since = {key for entry in (event, *living[place:]) for key in entry.cells}
    return {key: _MAY_HAVE_LEFT for key in listed.members if key not in since}
