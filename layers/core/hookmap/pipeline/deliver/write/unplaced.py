"""Refuses an event that the ledger has kept too little to put in its place, until a person replays it. Pure."""

from hookmap.model.problem import Problem
from hookmap.model.wording import first_few
from hookmap.pipeline.deliver.order import ordering, reserve, ties
from hookmap.pipeline.deliver.order.pruning import MOST_TIED
from hookmap.pipeline.deliver.write.facts import RecordFacts, WriteSettings
from hookmap.pipeline.deliver.write.played import Played
from hookmap.store.rows.ledger import unfolded

_FIX = (
    "compare the row with the source. If it is wrong, backfill the record or wait for its next event, and discard "
    "this run. A replay writes the event all the same, perhaps out of its place"
)
_INSISTED = "This event was written on request, after its place among the others was not known."


def order_unknown(played: Played, facts: RecordFacts, settings: WriteSettings) -> Problem | None:
    """Only a warning where it is a deletion or is played again, or a person has replayed it after such a failure."""
    if played.is_repeat or played.is_barred or settings.posts(played.entry):
        return None
    insisted = _INSISTED if facts.is_insisted_on else ""
    if not (message := _too_late(played, settings) or _too_many_ties(played, facts, settings) or insisted):
        return None
    if facts.is_insisted_on or facts.was_settled or played.entry.deletes:
        fix = "compare the row with the source; the record's next event, or a backfill, puts it right"
        return Problem("ordered_by_arrival", message, fix, "warning")
    return Problem("order_unknown", message, _FIX)


def _too_late(played: Played, settings: WriteSettings) -> str:
    """A backfill with no time has no place among the others."""
    is_dated = played.entry.time >= ordering.TIMELESS and not played.is_overtaken
    fields = reserve.beyond_recall(played.known, played.entry) if is_dated else []
    if not (names := settings.schema.names_of(fields)):
        return ""
    return f"This event comes after too many partial ones to be put in its place for {first_few(names, 10)}."


def _too_many_ties(played: Played, facts: RecordFacts, settings: WriteSettings) -> str:
    """Only arrival orders different objects, the records of a file, and events that say nothing of their order."""
    entry = played.entry
    if facts.is_from_a_file or not (entry.succession or entry.stage):
        return ""
    of_its_object = (one for one in unfolded(played.known) if one.subject == entry.subject)
    is_full = sum(ordering.at_one_moment(one, entry) for one in of_its_object) >= MOST_TIED
    if not (is_full and ties.warning_for(played.ordered, entry, settings.schema)):
        return ""
    return f"Its record has had over {MOST_TIED} events with this one's time, too many to tell which came last."
