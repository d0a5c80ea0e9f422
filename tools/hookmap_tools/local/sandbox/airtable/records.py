"""The routes under /v0/{base}/{table}. A request is read whole before any of it is written."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from hookmap_tools.local.sandbox.airtable import formula
from hookmap_tools.local.sandbox.airtable.cells import Router, for_api, format_time
from hookmap_tools.local.sandbox.airtable.tables import ApiError, Base, Column, Record, Table

_MERGEABLE = ("number", "singleLineText", "multilineText", "singleSelect", "multipleSelects", "date")
_WRITE_KEYS = {"records", "fields", "typecast", "returnFieldsByFieldId", "performUpsert"}
_LIST_KEYS = {
    "filterByFormula",
    "fields",
    "maxRecords",
    "pageSize",
    "offset",
    "returnFieldsByFieldId",
    "recordMetadata",
}


def not_found() -> ApiError:
    return ApiError(403, "INVALID_PERMISSIONS_OR_MODEL_NOT_FOUND", "Invalid permissions, or the model was not found.")


def invalid_request() -> ApiError:
    return ApiError(422, "INVALID_REQUEST_UNKNOWN", "Invalid request: parameter validation failed.")


@dataclass(slots=True)
class Records:
    base: Base
    table: Table
    now: float
    fetch: Callable[[str], bool]
    locked_fields: set[str]

    def page(self, options: Mapping[str, Any]) -> dict[str, Any]:
        size, offset = int(options.get("pageSize", 100)), options.get("offset", "itr/0")
        if options.keys() - _LIST_KEYS or not 0 < size <= 100:
            raise invalid_request()
        if not (offset.startswith("itr/") and offset[4:].isdecimal()):
            raise ApiError(422, "LIST_RECORDS_ITERATOR_NOT_AVAILABLE", "The iterator has expired.")
        wanted = {self.table.column(name).id for name in options.get("fields", ())}
        found = formula.select(self.base, self.table, options.get("filterByFormula", ""))
        found, start = found[: int(options.get("maxRecords", len(found)))], int(offset[4:])
        page = {"records": [self._shown(self.table, one, options, wanted) for one in found[start : start + size]]}
        return page | {"offset": f"itr/{start + size}"} if start + size < len(found) else page

    def get(self, record_id: str, options: Mapping[str, Any]) -> dict[str, Any]:
        """A record of another table is found too."""
        for table in self.base.tables.values():
            if record_id in table.records:
                return self._shown(table, table.records[record_id], options)
        raise not_found()

    def write(self, method: str, body: Mapping[str, Any], record_id: str | None = None) -> dict[str, Any]:
        if body.keys() - _WRITE_KEYS or ("records" in body) == ("fields" in body):
            raise invalid_request()
        if record_id and record_id not in self.table.records:
            raise not_found()
        entries = body["records"] if "records" in body else [{"id": record_id, "fields": body["fields"]}]
        if not isinstance(entries, list) or not 0 < len(entries) <= 10:
            raise ApiError(422, "INVALID_RECORDS", "You must provide an array of up to 10 record objects.")
        merge_on = self._merge_columns(method, body)
        intake = Router(self.base, self.now, body.get("typecast") is True, self.fetch)
        planned = [self._plan(method, entry, merge_on, intake) for entry in entries]
        destinations = [
            record.id if record else repr([cells.get(column.id) for column in merge_on])
            for record, cells in planned
            if record or merge_on
        ]
        if len(set(destinations)) < len(destinations):
            raise ApiError(422, "INVALID_RECORDS", "You cannot update the same record multiple times in one request.")
        for effect in intake.effects:
            effect()
        written, lists = [], {"createdRecords": list[str](), "updatedRecords": list[str]()}
        for known, cells in planned:
            record = known or self.base.new_record(self.table, self.now)
            self.table.write(record, dict.fromkeys(record.cells) | cells if method == "PUT" else cells)
            written.append(self._shown(self.table, record, body))
            lists["updatedRecords" if known else "createdRecords"].append(record.id)
        return written[0] if "fields" in body else {"records": written, **(lists if merge_on else {})}

    def delete(self, record_ids: list[str]) -> list[dict[str, Any]]:
        if not 0 < len(set(record_ids)) == len(record_ids) <= 10:
            raise ApiError(422, "INVALID_RECORDS", '"records" must be an array of up to 10 record IDs.')
        if any(record_id not in self.table.records for record_id in record_ids):
            raise not_found()
        for record_id in record_ids:
            self.table.remove(record_id)
        return [{"id": record_id, "deleted": True} for record_id in record_ids]

    def _merge_columns(self, method: str, body: Mapping[str, Any]) -> list[Column]:
        if "performUpsert" not in body:
            return []
        columns = [self.table.column(name) for name in body["performUpsert"]["fieldsToMergeOn"]]
        if method == "POST" or not 0 < len(columns) <= 3 or any(one.type not in _MERGEABLE for one in columns):
            raise invalid_request()
        return columns

    def _plan(
        self, method: str, entry: Mapping[str, Any], merge_on: list[Column], intake: Router
    ) -> tuple[Record | None, dict[str, Any]]:
        record_id = entry.get("id")
        if entry.keys() - {"id", "fields"} or (not merge_on and bool(record_id) == (method == "POST")):
            raise invalid_request()
        cells = intake.cells(self.table, entry["fields"])
        for field_id in cells.keys() & self.locked_fields:
            message = f'You are not permitted to write cell values in field "{self.table.columns[field_id].name}"'
            raise ApiError(403, "INVALID_PERMISSIONS", message)
        if record_id:
            if record_id not in self.table.records:
                raise ApiError(422, "ROW_DOES_NOT_EXIST", f"Record ID {record_id} does not exist in this table")
            return self.table.records[record_id], cells
        return (self._merge_target(merge_on, cells) if merge_on else None), cells

    def _merge_target(self, merge_on: list[Column], cells: dict[str, Any]) -> Record | None:
        if any(column.id not in cells for column in merge_on):
            raise ApiError(422, "INVALID_VALUE_FOR_COLUMN", "Record must have a value for each field to merge on")
        near = (self.table.records[one] for one in self.table.holding(merge_on[0].id, cells[merge_on[0].id]))
        same = [record for record in near if all(record.cells.get(one.id) == cells[one.id] for one in merge_on)]
        if len(same) > 1:
            raise ApiError(422, "INVALID_VALUE_FOR_COLUMN", "Cannot update more than one record for fields to merge on")
        return same[0] if same else None

    def _shown(
        self, table: Table, record: Record, options: Mapping[str, Any], wanted: set[str] | None = None
    ) -> dict[str, Any]:
        by_id = options.get("returnFieldsByFieldId") in (True, "true", "1")
        fields = {}
        for field_id, cell in record.cells.items():
            column = table.columns[field_id]
            if (not wanted or field_id in wanted) and (value := for_api(self.base, column, cell)) is not None:
                fields[field_id if by_id else column.name] = value
        created = format_time(datetime.fromtimestamp(record.created, UTC))
        return {"id": record.id, "createdTime": created, "fields": fields}
