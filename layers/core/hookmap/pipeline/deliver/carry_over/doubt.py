"""What a run says of the members that its event left out, which may be empty or unchanged. Pure."""

from hookmap.model.problem import Problem
from hookmap.model.record import Record
from hookmap.model.wording import first_few

CARRIED_OVER = Problem("carried_over", "What the event leaves out was read as earlier events had it.", level="note")
_FIX = (
    "give the connection `wholeRecords: true` if its sender leaves out what is empty, or `false` if what has not "
    "changed; replay if that is not what was taken"
)


def taken_for_empty(record: Record, with_earlier: Record) -> list[Problem]:
    if not (at_stake := _at_stake(record, with_earlier)) or (record.in_doubt and record.filtered):
        return []
    message = f"The event lacks a member that the one before had. It was taken for empty in {at_stake}."
    return [Problem("partial_event", message, _FIX, "warning")]


def carried_over(own: Record, whole: Record, *, is_declared: bool) -> Problem:
    """`is_declared`: the connection says that what is left out has not changed."""
    if is_declared or not (at_stake := _at_stake(own, whole)):
        return CARRIED_OVER
    message = f"The event is small, so what it leaves out was read as earlier events had it, in {at_stake}."
    return Problem("carried_over", message, _FIX, "warning")


def _at_stake(without: Record, whole: Record) -> str:
    """Empty where the members make no difference."""
    if without.filtered or whole.filtered:
        return "the filters" if without.filtered != whole.filtered else ""
    differing = (name for name, value in without.fields.items() if whole.fields.get(name, value) != value)
    names = [name for name in differing if name not in without.defaults]
    return first_few(names, 10) if names else ""
