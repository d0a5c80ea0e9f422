"""Rows that hookmap has made, and that no event which still counts would have made. Pure."""

from collections.abc import Callable, Collection, Mapping

from hookmap.model.values import Value, is_blank
from hookmap.pipeline.deliver.write.facts import WriteSettings
from hookmap.pipeline.deliver.write.played import Played
from hookmap.pipeline.deliver.write.unconfirmed_writes import earlier_tries, fingerprint
from hookmap.store.rows.unconfirmed import Unconfirmed

_Ours = Callable[[str], Collection[str]]
"""Gives the fingerprints of what hookmap may have put in a field."""


def is_of_a_test_event(played: Played, unconfirmed: Unconfirmed) -> bool:
    """An earlier try of this test event went unanswered, and live mode has since taken over and makes no row."""
    is_alone = bool(unconfirmed) and earlier_tries(played.entry, unconfirmed) == unconfirmed
    return is_alone and played.is_barred and not played.should_exist


def typed_fields(settings: WriteSettings) -> list[str]:
    """Those that a person may have filled."""
    return [field.id for field in settings.schema.fields if not field.read_only and field.id != settings.key_field]


def is_typed(row: Mapping[str, Value], field: str, ours: _Ours) -> bool:
    value = row.get(field)
    return not (is_blank(value) or value is False or fingerprint(field, value) in ours(field))


def is_unused(row: Mapping[str, Value] | None, settings: WriteSettings, ours: _Ours) -> bool:
    """Whether nobody else has put anything in it. `row` is None where it has not been read."""
    return row is not None and not any(is_typed(row, field, ours) for field in typed_fields(settings))
