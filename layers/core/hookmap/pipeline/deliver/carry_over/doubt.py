"""What a run says of the members that its event left out, which may be empty or unchanged. Pure."""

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


def no_longer_known(own: Record, record: Record, earlier: Earlier, members: CarriedMembers) -> list[Problem]:
    """`record` is `own` with what was carried over."""

    def is_unknown(route: Route) -> bool:
        return route in earlier.unsure or (route in earlier.lost and not members.tells_of(record.data, route))

    def is_changed(name: str) -> bool:
        is_written = name in (*record.fields, *record.withdrawn) and name not in (*record.defaults, *record.carried)
        is_named = any(members.tells_of(own.data, route) for route in members.inputs[name])
        return is_written or is_named or members.names_currency(own.data, name)

    names = [name for name, read in members.inputs.items() if any(map(is_unknown, read)) and is_changed(name)]
    at_stake = ["the filters"] if any(map(is_unknown, members.tested)) else []
    if not (at_stake := at_stake + ([] if record.filtered and not record.fields else names)):
        return []
    message = (
        "The event lacks a member that an earlier one may have had, and that one is no longer stored. "
        f"These may be wrong: {first_few(at_stake, 10)}."
    )
    fix = (
        "backfill the record with `--as-of`, with a null for each member that it lacks; or, if the sender leaves out "
        "only what is empty, give its connection `wholeRecords: true`"
    )
    return [Problem("partial_event", message, fix, "warning")]


def _at_stake(without: Record, whole: Record) -> str:
    """Empty where the members make no difference."""
    if without.filtered or whole.filtered:
        return "the filters" if without.filtered != whole.filtered else ""
    differing = (name for name, value in without.fields.items() if whole.fields.get(name, value) != value)
    names = [name for name in differing if name not in without.defaults]
    return first_few(names, 10) if names else ""
