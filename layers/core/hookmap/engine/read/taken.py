"""A value that a lookup takes from elsewhere has the unit and currency of that place, and not those of its id."""

from collections.abc import Callable, Sequence

from hookmap.engine.read.location import COMPUTED, Location
from hookmap.engine.read.scope import NOTHING, Reader, RecordScope
from hookmap.model.references import SourceData
from hookmap.model.values import ABSENT
from hookmap.transforms.declare import Effect


class _Taken(list[Location]):
    """The places of all that one step has taken, for each id of a list in turn."""

    def __init__(self, step: object) -> None:
        self.step = step


def take_from(
    scope: RecordScope,
    step: object,
    locations: Sequence[Location],
    effects: frozenset[Effect],
    in_percent: Callable[[], bool] | None = None,
) -> None:
    taken = scope.source.picked
    if isinstance(taken, _Taken) and taken.step is step:
        if not effects <= scope.source.effects:
            scope.change_source(effects=effects | scope.source.effects)
    else:
        scope.change_source(picked=(taken := _Taken(step)), effects=effects, in_percent=in_percent)
    taken += locations


def take_from_record(scope: RecordScope, step: object, source: SourceData, locations: Sequence[Location]) -> None:
    """Of another mapping, whose source may count in other units than this one's."""
    there = RecordScope(scope.event, source.dialect, scope.references)
    there.enter(Location(source.data, source.location, ()))
    there.source = Reader(NOTHING.read, many=True, locations=lambda scope: locations)
    effects: set[Effect] = {"priced" if there.may_count_cents() else "unit_given"}
    if any(location.currency() is ABSENT for location in locations):
        effects.add("may_be_converted")
    # Below the id's place, so that `money` finds this record's currency where the other has none.
    names, parents = next(((one.names, one.parents) for one in scope.source_locations()), ((), ()))
    below = [
        Location(one.value, (COMPUTED, *names, *one.names[len(source.location) :]), (*parents, *one.parents))
        for one in locations
    ]
    take_from(scope, step, below, frozenset(effects))
