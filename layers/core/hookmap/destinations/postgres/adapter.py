"""PostgreSQL as a `Destination`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

import msgspec

from hookmap.api.auth import stored_credential
from hookmap.api.outcome import Delivered, DeliveryError, Gone, Outcome, Rejected, Retry
from hookmap.api.statuses import inconclusive
from hookmap.destinations.base import Change, Numbering, Probe, Row, Traits
from hookmap.destinations.kit.adapter import BaseAdapter
from hookmap.destinations.kit.batching import Batch, PendingWrite, outcomes
from hookmap.destinations.kit.exact_match import is_email
from hookmap.destinations.kit.values import field_of
from hookmap.destinations.postgres import statements
from hookmap.destinations.postgres.calls import PAGE, Answer, Call, Column, Found, Match, Text, Write
from hookmap.destinations.postgres.cells import decode, encoder
from hookmap.destinations.postgres.errors import failure_of
from hookmap.destinations.postgres.schema import access_problems, check_table, no_primary_key, read_table, table_in
from hookmap.destinations.postgres.settings import INFO, SANDBOX_HOST, Connection, TargetSettings
from hookmap.mapping.model import MappingFile
from hookmap.model.problem import Problem, ProblemError
from hookmap.model.schema import Schema
from hookmap.model.values import Value, is_blank, plain
from hookmap.net.http import NativeCall, NoAnswerError, NotSentError, Request, Response

BATCH = 100
SETTLE_SECONDS = 30
_MOST_PARAMETERS = 65_535
_ANSWER = msgspec.json.Decoder(Answer)


class Adapter(BaseAdapter[Connection, TargetSettings]):
    info = INFO
    connection_settings = Connection
    target_settings = TargetSettings

    def traits(self, schema: Schema, key_field: str | None) -> Traits:
        batch = min(BATCH, _MOST_PARAMETERS // (len(schema.fields) + 100))
        return Traits(batch, SETTLE_SECONDS, upserts=key_field is not None, takes_dead_links=True)

    def check(self, mapping: MappingFile, schema: Schema | None) -> list[Problem]:
        return list(check_table(mapping, schema, self._settings.qualified, self._connection.timezone)) if schema else []

    def schema(self, known: Schema | None) -> Schema:
        table = self._settings.qualified
        return read_table(self._context.connection, table, self._call(Call("describe", table)).columns)

    def numbering(self) -> Numbering | None:
        answer = self._call(Call("number", self._settings.qualified))
        return Numbering(answer.oid, answer.column_numbers, self._has_table) if answer.oid else None

    def _has_table(self, table_id: str) -> bool:
        return bool(self._call(Call("number", table_in(table_id))).oid)

    def find(self, schema: Schema, probes: Sequence[Probe]) -> Sequence[Sequence[Row]]:
        table, matches = self._table(schema), {}
        for position, probe in enumerate(probes):
            with suppress(ProblemError):  # No row holds what its column cannot hold.
                if probe.field and not is_blank(probe.value):
                    texts = [*table.encode({probe.field: probe.value}).values()]
                    matches[position] = table.match(probe.record_id, probe.field, texts)
                elif probe.record_id:
                    matches[position] = Match(table.id_parts(probe.record_id))
        read = sorted({field_id for probe in probes for field_id in probe.read})
        call = Call("find", table.name, table.id_columns(), read, list(matches.values()))
        found = dict(zip(matches, self._call(call).found, strict=True)) if matches else {}
        is_asked = any(probe.asks_if_whole for probe in probes)
        columns = self._call(Call("describe", table.name)).columns if is_asked else []
        return [
            [
                replace(table.row(one, read, probe.read), is_whole=_reads_all(probe, columns))
                for one in found.get(at, ())
            ]
            for at, probe in enumerate(probes)
        ]

    def rows(self, schema: Schema, field_ids: Sequence[str]) -> Iterator[Row]:
        """In pages by primary key, each a transaction of its own."""
        table, read, after = self._table(schema), list(field_ids), list[str]()
        while True:
            [page] = self._call(Call("list", table.name, table.id_columns(), read, after=after)).found
            yield from (table.row(found, read, read) for found in page)
            if len(page) < PAGE:
                return
            after = list(map(str, page[-1].id))

    def check_access(self, schema: Schema) -> list[Problem]:
        table = self._settings.qualified
        return list(access_problems(self._call(Call("access", table)), table, self._connection.user))

    def build(self, schema: Schema, change: Change) -> statements.Statement:
        table = self._table(schema)
        call, write = Call("write", table.name, table.primary or ["id"]), table.write(change)
        return (statements.change if change.record_id else statements.insert)(call, [write])

    def send(self, schema: Schema, changes: Sequence[Change]) -> Sequence[Outcome]:
        table, batch = self._table(schema), Batch()
        writes = [PendingWrite(change, change.record_id) for change in changes]
        encoded: dict[PendingWrite, Write] = {}

        def commit(ready: Sequence[PendingWrite]) -> None:
            sent = [encoded[write] for write in ready]
            named = {column for write in sent for column in write.cells}
            types = {field.id: field.native for field in schema.fields if field.native and field.id in named}
            call = Call("write", table.name, table.id_columns(), writes=sent, types=types)
            for write, result in zip(ready, self._call(call).written, strict=True):
                if result.error:
                    write.outcome = failure_of(result.error, self._context.connection)
                elif result.ids:
                    write.outcome = Delivered(table.row_id(result.ids[0]), created=result.created)
                else:
                    write.outcome = Delivered(write.record_id or "") if write.change.delete else Gone()

        def encode(ready: Sequence[PendingWrite]) -> None:
            for write in ready:
                try:
                    encoded[write] = table.write(write.change)
                except ProblemError as error:
                    write.outcome = Rejected(error.problem, stale_schema=True)  # The column may have been widened.

        batch.attempt(writes, encode)
        batch.attempt(writes, commit)
        return outcomes(writes)

    def _table(self, schema: Schema) -> "_Table":
        return _Table(self._settings.qualified, schema, self._connection.timezone)

    def _call(self, call: Call) -> Answer:
        password = stored_credential(self._context)

        def run() -> Response:
            from hookmap.destinations.postgres import driver  # psycopg takes a tenth of a second to load.

            return Response(200, msgspec.json.encode(driver.run(self._connection, password, call)))

        url, native = f"https://{SANDBOX_HOST}/{call.action}", NativeCall(self._connection.host, run)
        try:
            response = self._context.transport(Request("POST", url, {}, msgspec.json.encode(call), native))
            answer = _ANSWER.decode(response.body)
        except NotSentError as error:
            raise DeliveryError(Retry(f"PostgreSQL could not be reached: {error}")) from None
        except (NoAnswerError, msgspec.DecodeError) as error:
            reason = f"PostgreSQL did not answer: {error}"
            raise DeliveryError(inconclusive(reason, writes=call.action == "write")) from None
        if answer.error:
            raise DeliveryError(failure_of(answer.error, self._context.connection))
        return answer


def _reads_all(probe: Probe, columns: Sequence[Column]) -> bool:
    """A deletion may cascade to the rows that reference it, which the role need not be able to see."""
    is_read = (one.generated or one.name in probe.read for one in columns)
    return probe.asks_if_whole and all(is_read) and not any(one.is_referenced for one in columns)


class _Table:
    """Turns changes into writes, and what was found into rows."""

    def __init__(self, name: tuple[str, str], schema: Schema, zone: str | None) -> None:
        self.name = name
        self.primary = sorted(field.id for field in schema.fields if field.primary)
        self._defaulted = [field.id for field in schema.fields if field.null_takes_default]
        self._schema = schema
        self._zone = zone
        self._encoder: Callable[[str], Callable[[Value], Text]] = cache(
            lambda column: encoder(field_of(schema, column), zone)
        )

    def id_columns(self) -> list[str]:
        if not self.primary:
            raise DeliveryError(Rejected(no_primary_key(self.name), stale_schema=True))
        return self.primary

    def row_id(self, parts: Sequence[str | None]) -> str:
        """The primary key, which is thus what `foreignKey` gives. One of several columns is a JSON list."""
        if None in parts:
            raise DeliveryError(Rejected(no_primary_key(self.name), stale_schema=True))
        return str(parts[0]) if len(parts) == 1 else msgspec.json.encode(parts).decode()

    def id_parts(self, row_id: str) -> list[str]:
        if len(self.primary) > 1:
            with suppress(msgspec.DecodeError):
                return msgspec.json.decode(row_id, type=list[str])
        return [row_id] * max(len(self.primary), 1)

    def match(self, row_id: str | None, column: str | None, texts: list[Text]) -> Match:
        any_case = "@" in str(texts) and any(map(is_email, texts))
        return Match(self.id_parts(row_id) if row_id else [], column, texts, any_case)

    def write(self, change: Change) -> Write:
        cells, keys = self.encode(change.cells), []
        if key := change.key_field:
            # Compared beside the id too: in a table that was emptied or made again, the id is another record's.
            keys.append(cells[key] if key in cells else self.encode({key: change.key})[key])
            keys += [self.encode({key: former})[key] for former in change.former_keys]
        match = self.match(change.record_id, key, keys)
        if change.record_id:
            return Write("delete", match) if change.delete else Write("update", match, cells)
        if change.delete:
            raise ProblemError("missing_key", "There is no telling which row to delete.", fix="set destination.key")
        defaults = [column for column in self._defaulted if cells.get(column, "") is None]
        return Write("upsert" if change.key_field else "insert", match, cells, defaults)

    def row(self, found: Found, read: Sequence[str], wanted: Sequence[str]) -> Row:
        held = ((column, json) for column, json in zip(read, found.cells, strict=True) if column in wanted)
        cells = ((name, decode(field_of(self._schema, name), json, self._zone)) for name, json in held if json)
        return Row(self.row_id(found.id), {name: value for name, value in cells if not is_blank(value)})

    def encode(self, cells: Mapping[str, Value]) -> dict[str, Text]:
        texts, encoder_of = {}, self._encoder
        for column, value in cells.items():
            try:
                texts[column] = None if value is None else encoder_of(column)(value)
            except ProblemError as error:
                error.problem = error.problem.at(field=column, value=plain(value))
                raise
        return texts
