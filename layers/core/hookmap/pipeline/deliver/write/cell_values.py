"""From the ledger's cells to the values that a write can carry. Pure."""

from collections.abc import Mapping

from hookmap.model.schema import Field
from hookmap.model.values import Value
from hookmap.pipeline.deliver.order.ordering import Cell
from hookmap.pipeline.deliver.write.facts import WriteSettings
from hookmap.store.rows.ledger import FORGOTTEN
from hookmap.store.serialize import untagged


def values_of(cells: Mapping[str, Cell | None], own_token: str, settings: WriteSettings) -> dict[str, Value]:
    values = {}
    for field_id, cell in cells.items():
        field, value = settings.schema.by_id(field_id), untagged(cell.value) if cell else None
        own = cell is None or cell.token in ("", own_token)
        is_known = cell is None or cell.value != FORGOTTEN
        if field and is_known and (own or _still_fits(field, value, settings.new_options)):
            values[field_id] = value
    return values


def _still_fits(field: Field, value: Value, new_options: frozenset[str]) -> bool:
    """Whether a value from an earlier event can be written again: its field or option may have changed since."""
    if field.read_only:
        return False
    if field.type not in ("select", "multiSelect") or value is None or field.id in new_options:
        return True
    names = {name for option in field.options for name in (option.name, option.id)}
    return all(chosen in names for chosen in (value if isinstance(value, list) else [value]))
