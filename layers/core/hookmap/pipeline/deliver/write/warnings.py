"""What a run warns of, once its event has been played among its row's others. Pure."""

from hookmap.model.problem import Problem
from hookmap.model.references import LOOKUP_IN_DOUBT
from hookmap.pipeline.deliver.order import shared_rows, ties
from hookmap.pipeline.deliver.write import notes
from hookmap.pipeline.deliver.write.facts import RecordFacts, WriteSettings
from hookmap.pipeline.deliver.write.key_clashes import position_clash
from hookmap.pipeline.deliver.write.played import Played
from hookmap.pipeline.deliver.write.unplaced import order_unknown


def warnings_of(played: Played, facts: RecordFacts, settings: WriteSettings, *, has_row: bool) -> tuple[Problem, ...]:
    entry, living = played.entry, played.living
    kept_as_it_is = has_row if facts.record.filtered else not played.should_exist
    doubt = facts.in_doubt and kept_as_it_is and LOOKUP_IN_DOUBT not in facts.record.problems
    found = [notes.lookup_in_doubt(facts.record) or notes.FILTER_IN_DOUBT if doubt else None]
    found.append(position_clash_of(played, facts, settings))
    if _is_ordered(played, settings):
        found.append(ties.time_warning_for(played.ordered, entry))
        found.append(None if played.is_overtaken else notes.left_alone(entry, living, played.after, settings.schema))
        found.append(order_unknown(played, facts, settings))
        emptied = shared_rows.newest_without_values(living, entry)
        found.append(notes.HOLDER_WITHOUT_VALUES if emptied and emptied[0] == 0 else None)
    if settings.match_field and not settings.key_field:
        was, now = played.before.get(settings.match_field), played.after.get(settings.match_field)
        found.append(notes.shared_match(entry, living, was, now, facts.is_own_token))
    return (*tie_warnings_of(played, facts, settings), *filter(None, found))


def tie_warnings_of(played: Played, facts: RecordFacts, settings: WriteSettings) -> tuple[Problem, ...]:
    """Warns where only arrival orders this event and another, and they disagree on what the row now holds."""
    of_its_list = (one for one in facts.record.problems if not one.step)  # A step's are of a looked-up record.
    if not _is_ordered(played, settings) or any(one.code == ties.BY_ARRIVAL for one in of_its_list):
        return ()
    warning = ties.warning_for(played.ordered, played.entry, settings.schema)
    return (warning,) if warning else ()


def position_clash_of(played: Played, facts: RecordFacts, settings: WriteSettings) -> Problem | None:
    names, ids = facts.record.item_fields, settings.schema.bindings
    if names is None or played.is_barred or played.takes_over:
        return None
    return position_clash(played.entry, played.known, {ids[name] for name in names})


def _is_ordered(played: Played, settings: WriteSettings) -> bool:
    return not (settings.posts(played.entry) or played.is_barred)
