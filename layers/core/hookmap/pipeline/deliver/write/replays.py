"""Which of a record's events have to be played again, as a new one shows that their values still count. Pure."""

from hookmap.pipeline.deliver.order import ordering, pruning, reserve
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
    spans = list(filter(None, (around_deletion, among_authors, None if facts.replay else _tied_with_deletion(played))))
    return range(min(one.start for one in spans), max(one.stop for one in spans)) if spans else None


def _around_deletion(played: Played, *, carries_members: bool) -> range | None:
    if not played.ends_a_life:
        return pruning.forgotten_before_deletion(played.known, played.living)
    is_known = any(one.token == played.entry.token and one.deletes for one in played.known)
    if carries_members and played.should_exist and not is_known:
        return range(played.entry.time, played.living[-1].time + 1)  # They have left out cells that it takes away.
    return pruning.forgotten_since_deletion(played.living)


def _tied_with_deletion(played: Played) -> range | None:
    """A filter's deletion has dropped the events of its second that seemed older, and this one may show otherwise."""
    entry, ended = played.entry, ordering.since_deletion(played.known)[:1]
    is_tied = any(one.deletes and one.succession and ordering.at_one_moment(one, entry) for one in ended)
    return range(entry.time, entry.time + 1) if is_tied and entry.succession and not played.is_repeat else None
