"""A tab as a person sets it up and sees it."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from hookmap.model.schema import Field, Schema
from hookmap.model.values import plain
from hookmap_tools.local.sandbox.sheets.areas import shown
from hookmap_tools.local.sandbox.sheets.grid import Column, Tab

_FORMATS = {
    "text": "TEXT",
    "number": "NUMBER",
    "integer": "NUMBER",
    "money": "CURRENCY",
    "date": "DATE",
    "datetime": "DATE_TIME",
}
_UNIX_EPOCH_SERIAL = 25_569


def lay_out(tab: Tab, schema: Schema, header_at: int) -> None:
    header = tab.header = tab.header or tab.rows[header_at]
    for column in [column for column in tab.columns if column.field_id and not schema.by_id(column.field_id)]:
        tab.delete(column)
    for field in schema.fields:
        known = [column for column in tab.columns if column.field_id == field.id]
        free = [column for column in tab.columns if column not in header.content.cells]
        column = next(iter(known or free), None) or tab.insert_column(len(tab.columns))
        tab.put(header, column, field.name)
        _set_type(column, field)
        if column.table_type:
            tab.table_end = tab.table_end or header


def _set_type(column: Column, field: Field) -> None:
    native = (field.native or ("CURRENCY" if field.currency else "PERCENT" if field.percent else "")).removeprefix(
        "TABLE_"
    )
    kind = native if native in ("PERCENT", *_FORMATS.values()) else _FORMATS.get(field.type or "")
    condition = {"boolean": "BOOLEAN", "select": "ONE_OF_LIST" if field.options else None}.get(field.type or "")
    values = {"values": [{"userEnteredValue": option.name} for option in field.options]} if field.options else {}
    column.field_id, column.protected = field.id, field.read_only
    pattern = {"pattern": f"[${field.currency}]#,##0.00"} if field.currency else {}
    column.number_format = {"type": kind, **pattern} if kind else None
    column.validation = {"type": condition, **values} if condition else None
    column.table_type = native if (field.native or "").startswith("TABLE_") else None


def seen(cell: Any, column: Column, timezone: str) -> Any:
    value = shown(cell)
    if isinstance(value, str | bool):
        return value
    if (kind := _kind(column)) not in ("DATE", "DATE_TIME"):
        return Decimal(repr(value)) if isinstance(value, float) else value
    wall = datetime.fromtimestamp(round((value - _UNIX_EPOCH_SERIAL) * 86_400), UTC)
    return plain(wall.date() if kind == "DATE" else wall.replace(tzinfo=_zone(timezone)))


def typed(value: Any, column: Column, timezone: str) -> Any:
    if isinstance(value, str) and value and _kind(column) == "DATE":
        return float((date.fromisoformat(value) - date(1970, 1, 1)).days + _UNIX_EPOCH_SERIAL)
    if isinstance(value, str) and value and _kind(column) == "DATE_TIME":
        wall = datetime.fromisoformat(value).astimezone(_zone(timezone)).replace(tzinfo=UTC)
        return timedelta(seconds=wall.timestamp()) / timedelta(days=1) + _UNIX_EPOCH_SERIAL
    return float(value) if type(value) in (int, Decimal) else "" if value is None else value


def _kind(column: Column) -> str | None:
    return column.table_type or (column.number_format or {}).get("type")


def _zone(name: str) -> ZoneInfo:
    """The Etc zones count hours the other way round."""
    return ZoneInfo(f"Etc/GMT{-int(name[3:6]):+}" if name[:4] in ("GMT+", "GMT-") else name)
