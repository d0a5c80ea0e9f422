"""Which of a record's events have to be played again, as a new one shows that their values still count. Pure."""

from hookmap.pipeline.deliver.order import pruning
from hookmap.pipeline.deliver.write.played import Played


def times_to_replay(played: Played, *, carries_members: bool) -> range | None:
    if not played.ends_a_life:
        return pruning.forgotten_before_deletion(played.known, played.living)
    is_known = any(one.token == played.entry.token and one.deletes for one in played.known)
    if carries_members and played.should_exist and not is_known:
        return range(played.entry.time, played.living[-1].time + 1)  # They have left out cells that it takes away.
    return pruning.forgotten_since_deletion(played.living)
