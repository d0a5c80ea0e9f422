"""What a run says of the members that its event left out, which may be empty or unchanged. Pure."""

from collections.abc import Iterable

from hookmap.engine.record.carried_members import CarriedMembers, Route
from hookmap.model.problem import Problem
from hookmap.model.record import Record
from hookmap.model.wording import first_few
from hookmap.pipeline.deliver.carry_over.states import Earlier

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


def fields_reading(routes: Iterable[Route], record: Record, members: CarriedMembers) -> list[str]:
    """Only where the record has been given a value for the member."""
    given = {route for route in routes if members.tells_of(record.data, route)}
    return [name for name in members.by_field | members.inputs if not given.isdisjoint(members.read_by(name))]


def not_known(own: Record, record: Record, earlier: Earlier, members: CarriedMembers) -> list[Problem]:
    """`record` is `own` with what was carried over."""
    unknown, repeated = earlier.unknown, frozenset() if record.is_let_through else record.carried

    def is_changed(name: str) -> bool:
        is_written = name in (*record.fields, *record.withdrawn) and name not in (*record.defaults, *repeated)
        is_named = any(members.tells_of(own.data, route) for route in members.inputs[name])
        return is_written or is_named or members.names_currency(own.data, name)

    names = [name for name, read in members.inputs.items() if not unknown.isdisjoint(read) and is_changed(name)]
    names += [name for name in fields_reading(unknown, record, members) if name not in (*names, *repeated)]
    at_stake = [] if unknown.isdisjoint(members.tested) else ["the filters"]
    if not (at_stake := at_stake + ([] if record.filtered and not record.fields else names)):
        return []
    from_before_loss = fields_reading(earlier.lost, record, members)
    left_alone = [name for name in at_stake if name in from_before_loss and name not in record.inputs]
    message = "The event lacks a member that an earlier one may have had, which was not taken or is no longer stored."
    if left_alone:
        message += f" These were left alone: {first_few(left_alone, 10)}."
    if others := [name for name in at_stake if name not in left_alone]:
        message += f" These may be wrong: {first_few(others, 10)}."
    fix = (
        "backfill the record from a new export, with a null for each member that it lacks, and an `--as-of` time after "
        "the push or the lost event that caused this, as an earlier one does not end the warning; or, if the sender "
        "leaves out only what is empty, give its connection `wholeRecords: true`"
    )
    return [Problem("partial_event", message, fix, "warning")]


def _at_stake(without: Record, whole: Record) -> str:
    """Empty where the members make no difference."""
    if without.filtered or whole.filtered:
        return "the filters" if without.filtered != whole.filtered else ""
    differing = (name for name, value in without.fields.items() if whole.fields.get(name, value) != value)
    names = [name for name in differing if name not in without.defaults]
    return first_few(names, 10) if names else ""
