"""The warning for an event that may have left out what is empty, or what has not changed. Pure."""

from hookmap.model.problem import Problem
from hookmap.model.record import Record
from hookmap.model.wording import first_few

_FIX = (
    "give the connection `wholeRecords: true` if that is right, or `false` if its sender leaves out what has not "
    "changed, and replay"
)


def doubts_about(own: Record, whole: Record) -> list[Problem]:
    """`whole` is the record with the earlier members."""
    if own.filtered or whole.filtered:
        at_stake = ["the filters"] if own.filtered != whole.filtered and not own.in_doubt else []
    else:
        differing = (name for name, value in own.fields.items() if whole.fields.get(name, value) != value)
        at_stake = [name for name in differing if name not in own.defaults]
    message = f"The event lacks a member that the one before had. It was taken for empty in {first_few(at_stake, 10)}."
    return [Problem("partial_event", message, _FIX, "warning")] if at_stake else []
