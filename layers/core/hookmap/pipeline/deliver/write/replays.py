"""Which of a record's events have to be played again, as a new one shows that their values still count. Pure."""

from hookmap.pipeline.deliver.order import pruning, reserve
from hookmap.pipeline.deliver.write.facts import RecordFacts
from hookmap.pipeline.deliver.write.played import Played


def times_to_replay(played: Played, facts: RecordFacts) -> range | None:
    around_deletion = _around_deletion(played, carries_members=facts.carries_members)
    among_authors = reserve.forgotten_among_authors(
        played.known,
        played.living,
        played.entry,
        is_replay=facts.is_correction,
        at_hand=(played.contests_before, played.contests),
    )
    spans = list(filter(None, (around_deletion, among_authors)))
    return range(min(one.start for one in spans), max(one.stop for one in spans)) if spans else None


def _around_deletion(played: Played, *, carries_members: bool) -> range | None:
    if not played.ends_a_life:
        return pruning.forgotten_before_deletion(played.known, played.living)
    # Not by token: two runs that carry one deletion would find it new in turn, and wake each other for ever.
    is_known = any(one.event_id == played.entry.event_id and one.deletes for one in played.known)
    if carries_members and played.should_exist and not is_known:
        return range(played.entry.time, played.living[-1].time + 1)  # They have left out cells that it takes away.
    return pruning.forgotten_since_deletion(played.living)
