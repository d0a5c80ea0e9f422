"""What a run says of why its row was, or was not, written."""

from collections.abc import Callable, Mapping, Sequence

from hookmap.model.problem import Problem
from hookmap.model.record import Record
from hookmap.model.references import LOOKUP_IN_DOUBT, UNRESOLVED_CODES
from hookmap.model.schema import Schema
from hookmap.model.wording import first_few
from hookmap.pipeline.deliver.order.contest import taken_back
from hookmap.pipeline.deliver.order.ordering import Cell, tokens_before
from hookmap.store.rows.ledger import Entry

ROW_EXISTS = Problem("row_exists", "The row exists, and the mapping's mode is create.", level="note")
TEST_MODE = Problem("test_mode", "This is a test event, and the row belongs to live mode.", level="note")
DELETED_SINCE = Problem("deleted_since", "A newer event has deleted this record, or fails its filters.", level="note")
OVERTAKEN = Problem("overtaken", "Newer events have set all of these fields.", level="note")
NOTHING_TO_DELETE = Problem("no_row", "There was no row to delete.", level="note")
MAKES_NO_ROW = Problem("no_row", "There is no such row, and this event creates none.", level="note")
FILTER_IN_DOUBT = Problem(
    "filter_in_doubt",
    "The event leaves out what a filter tests, so it neither deletes a row nor brings one back.",
    "if the sender leaves out what is empty or false, give its connection `wholeRecords: true`",
    "warning",
)
ROW_MAY_REMAIN = Problem(
    "row_may_remain",
    "A write went unanswered, and may have left a row that is no longer this record's. No row is sure to be that one.",
    "look for the row, and delete it by hand; set destination.key, by which such a row is found",
    "warning",
)
HOLDER_WITHOUT_VALUES = Problem(
    "row_outdated",
    "The row is now an older object's, whose values were not kept. They come back if history has its last event.",
    "if its cells are still empty in a minute, have that object sent again",
    "warning",
)


def still_listed(entry: Entry, parents: Sequence[str]) -> Problem:
    others = first_few(parents, 5)
    if entry.is_own_parent:
        return Problem("still_listed", "The row was kept, as another record shares it.", level="note")
    message = f"The record has left one list, and its row was kept, as it is in the list of {others}."
    return Problem("still_listed", message, level="note")


def left_alone(entry: Entry, living: Sequence[Entry], cells: Mapping[str, Cell], schema: Schema) -> Problem | None:
    """Where an older event's value stays, for want of an input."""
    older = tokens_before(living, entry)
    lacking = [field for field in entry.missed if field not in entry.rules]
    spared = taken_back(living, ()) if lacking else set()
    held = ((field, cells.get(field)) for field in lacking if (entry.token, field) not in spared)
    kept = (field for field, cell in held if not cell or (cell.token in older and cell.value != entry.cells[field]))
    if not (names := schema.names_of(kept)):
        return None
    return Problem(
        "partial_event",
        f"The event lacks a member that an earlier one had, so these were left alone: {first_few(names, 10)}.",
        "have the sender include it; or, if it leaves out only what is empty, give its connection `wholeRecords: true`",
        "warning",
    )


def shared_match(
    entry: Entry, living: Sequence[Entry], was: Cell | None, now: Cell | None, is_own: Callable[[str], bool]
) -> Problem | None:
    """`was` and `now` are of the field that `matchOn` names."""
    changes = was and now and now.token == entry.token and str(was.value).lower() != str(now.value).lower()
    if not changes or all(is_own(one.token) for one in living if one.creates):
        return None
    return Problem(
        "shared_match",
        "This record changes the value that it was matched on, and another record shares its row.",
        "make the second row by hand, and set destination.key to give each record a row of its own",
        "warning",
    )


def lookup_in_doubt(record: Record) -> Problem | None:
    of_filters = {one.code for one in record.problems if one.field is None and one.step == "lookupField"}
    return None if of_filters.isdisjoint(UNRESOLVED_CODES) else LOOKUP_IN_DOUBT
