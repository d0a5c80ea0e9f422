"""Keeps track of where a list's items lie in the body, so that paths within them find units and currencies."""

from collections.abc import Sequence

from hookmap.engine.read.location import COMPUTED, COMPUTED_IN_MACHINE_FORMAT, Location
from hookmap.engine.read.scope import RecordScope
from hookmap.model.meaning import Meaning
from hookmap.model.values import ABSENT, Value, is_blank
from hookmap.transforms.declare import Operand
from hookmap.transforms.number.parse import has_percent_sign


def locate_items(items: Sequence[Value], scope: RecordScope, *, is_raw: bool, has_locale: bool) -> Sequence[Location]:
    """An item that steps have made or changed gets a place of its own, where no unit applies a second time."""
    origins = scope.item_locations(items)
    if origins is not None and is_raw:
        return origins
    beside_record = Location(None, (*scope.record.names, ""), (*scope.record.parents, scope.record.value))
    text_name = COMPUTED_IN_MACHINE_FORMAT if has_locale and scope.machine_formatted() else COMPUTED
    return [
        Location(item, (text_name if type(item) is str else COMPUTED, *origin.names[1:]), origin.parents)
        for item, origin in zip(items, origins or [beside_record] * len(items), strict=True)
    ]


def as_operand(value: Value, child: RecordScope) -> Operand:
    """Describes the value that `child` has worked out."""
    source, locations = child.source, child.amount_locations()
    first = locations[0] if locations and "exchanged" not in source.effects else None
    was_percent_text = first is not None and has_percent_sign(first.value)
    meaning, is_divided = first and child.dialect.meaning(first.names), "hundredth" in source.effects
    is_fraction = meaning is Meaning.FRACTION or (was_percent_text and type(value) is not str)
    return Operand(
        value,
        type(value) is not str or child.machine_formatted(),
        first.currency() if first else ABSENT,
        "mapping" if source.is_constant else "source" if source.is_raw else "computed",
        type(value) in (str, int) and child.may_count_days(),
        first.mark() if first and "may_be_converted" not in source.effects else None,
        (is_fraction and "rescaled" not in source.effects) or (meaning is Meaning.PERCENT and is_divided),
        is_divided,
        is_rescaled="rescaled" in source.effects,
        is_percent_off=first is not None and "rescaled" not in source.effects and first.is_percent_off(child.dialect),
        place=first,
    )


def become_source(values: Sequence[Value], children: Sequence[RecordScope], scope: RecordScope) -> None:
    """After `each`, later steps work on these values, each still beside its own item."""
    if not children:
        return
    kept = [(value, child) for value, child in zip(values, children, strict=True) if value is not ABSENT]
    locations = [_location_of(child) for _, child in kept]
    items = {id(location): child.record for location, (_, child) in zip(locations, kept, strict=True)}
    around = scope.source.items_around

    def items_around(location: Location, scope: RecordScope) -> Sequence[Location]:
        item = items[id(location)]
        if item.is_computed:
            return [item] if type(item.value) is dict else []
        return around(item, scope)

    def in_percent() -> bool:
        read = [child for value, child in kept if not is_blank(value) and not child.source.is_constant]
        return bool(read) and all(child.source.in_percent and child.source.in_percent() for child in read)

    scope.change_source(
        many=True, locations=lambda scope: locations, lacks_item=lambda scope: False, items_around=items_around,
        is_shuffled=False, is_markdown=False, picked=None, in_percent=in_percent,
        effects=scope.source.effects.union(*(child.source.effects for child in children)),
    )  # fmt: skip
    scope.set_number_format(by_machine=all(child.machine_formatted() for value, child in kept if _has_text(value)))


def _has_text(value: Value) -> bool:
    return any(map(_has_text, value)) if type(value) is list else type(value) is str and not is_blank(value)


def _location_of(child: RecordScope) -> Location:
    """A new object each time, as several items may have read the same place."""
    if found := child.amount_locations():
        return Location(found[0].value, found[0].names, found[0].parents)
    item = child.record
    return Location(None, (*item.names, ""), (*item.parents, item.value))
