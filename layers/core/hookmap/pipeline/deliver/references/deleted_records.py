"""When a looked-up record did not exist, so that a filter goes by its last values. Pure."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from hookmap.pipeline.deliver.order.ordering import TIMELESS
from hookmap.pipeline.deliver.references.copy_views import View
from hookmap.store.rows.ledger import Entry

_MADE_JUST_AFTER = 60 * 10**6
"""A record may be made so long after the first event that names it, as at a checkout."""


class Absence(NamedTuple):
    """From a record's last deletion until it was made again."""

    start: int
    end: float
    subjects: tuple[str, ...]
    """The deleted one's, where others have had its key."""

    def covers(self, view: View) -> bool:
        if view.time is None or view.time < TIMELESS:
            return self.end == math.inf
        is_read_anew = view.takes_newer and not view.only_samples and self.end <= view.latest
        return not is_read_anew and self.start <= view.time < self.end - _MADE_JUST_AFTER

    def last_values_for(self, view: View) -> View:
        """It is the same for all the events after the deletion, so that a batch reads history once."""
        time = view.time if view.time is not None and view.precedes(self.start) else self.start
        return View(time, subjects=self.subjects, is_of_the_deleted=True, takes_last_values=True)


def absence_in(living: Sequence[Entry], *, has_namesakes: bool) -> Absence | None:
    """`living` are a copy's events since its last deletion."""
    if not (deletion := living[0]).deletes:
        return None
    end = next((one.time for one in living if not one.deletes), math.inf)
    return Absence(deletion.time, end, (deletion.subject,) if has_namesakes and deletion.subject else ())
