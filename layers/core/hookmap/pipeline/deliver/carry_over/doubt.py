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


def made_from_outdated(record: Record, earlier: Earlier, members: CarriedMembers) -> list[str]:
    """The fields that read a member which was carried over, and which an unknown event may have changed."""
    carried = _outdated_in(record, earlier, members)
    return [name for name in members.by_field | members.inputs if not carried.isdisjoint(members.read_by(name))]


def tests_outdated(record: Record, earlier: Earlier, members: CarriedMembers) -> bool:
    return not _outdated_in(record, earlier, members).isdisjoint(members.tested)


def _outdated_in(record: Record, earlier: Earlier, members: CarriedMembers) -> set[Route]:
    return {route for route in earlier.outdated if members.tells_of(record.data, route)}


def no_longer_known(own: Record, record: Record, earlier: Earlier, members: CarriedMembers) -> list[Problem]:
    """`record` is `own` with what was carried over."""

    repeated = frozenset() if record.is_let_through else record.carried

    def is_unknown(route: Route) -> bool:
        return route in earlier.unsure or (route in earlier.lost and not members.tells_of(record.data, route))

    def is_changed(name: str) -> bool:
        is_written = name in (*record.fields, *record.withdrawn) and name not in (*record.defaults, *repeated)
        is_named = any(members.tells_of(own.data, route) for route in members.inputs[name])
        return is_written or is_named or members.names_currency(own.data, name)

    names = [name for name, read in members.inputs.items() if any(map(is_unknown, read)) and is_changed(name)]
    outdated = made_from_outdated(record, earlier, members)
    names += [name for name in outdated if name not in (*names, *repeated)]
    is_tested = any(map(is_unknown, members.tested)) or tests_outdated(record, earlier, members)
    at_stake = ["the filters"] if is_tested else []
    if not (at_stake := at_stake + ([] if record.filtered and not record.fields else names)):
        return []
    left_alone = [name for name in at_stake if name in outdated and name not in record.inputs]
    message = "The event lacks a member that an earlier one may have had, which was not taken or is no longer stored."
    if left_alone:
        message += f" These were left alone: {first_few(left_alone, 10)}."
    if others := [name for name in at_stake if name not in left_alone]:
        message += f" These may be wrong: {first_few(others, 10)}."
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
