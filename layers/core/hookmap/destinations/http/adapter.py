"""An HTTP endpoint as a `Destination`: one request a record, and no way to read back."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from urllib.parse import quote

from hookmap.api.auth import StaticToken, token_fix
from hookmap.api.limits import Limit
from hookmap.api.outcome import DeliveryError, Outcome, Rejected, Wait
from hookmap.api.rest_client import exchange
from hookmap.destinations.base import Change, Probe, Row, Traits
from hookmap.destinations.http import url_template
from hookmap.destinations.http.client import outcome_of
from hookmap.destinations.http.nesting import check_names, nested
from hookmap.destinations.http.settings import INFO, Connection, TargetSettings, holds_a_secret
from hookmap.destinations.kit.adapter import BaseAdapter
from hookmap.mapping.model import MappingFile
from hookmap.model import jsontext
from hookmap.model.problem import Problem, ProblemError
from hookmap.model.schema import Schema
from hookmap.model.values import Value, plain
from hookmap.net.http import Request
from hookmap.net.standard_webhooks import signed_headers

AT_ONCE = 8
"""As many as `Network` keeps connections open to one host."""
SETTLE_SECONDS = 30


class Adapter(BaseAdapter[Connection, TargetSettings]):
    info = INFO
    connection_settings = Connection
    target_settings = TargetSettings

    @cached_property
    def _limit(self) -> Limit | None:
        rate = self._connection.rate_limit
        return Limit(f"http:{self._context.connection}", max(rate, 1), max(1 / rate, 1)) if rate else None

    def traits(self, schema: Schema, key_field: str | None) -> Traits:
        posts = self._settings.method == "POST"
        return Traits(
            AT_ONCE, SETTLE_SECONDS, upserts=True, own_rows=True, is_final=posts, links_only=True, pace=self._limit
        )

    def check(self, mapping: MappingFile, schema: Schema | None) -> list[Problem]:
        names = [url_template.KEY, *mapping.fields]
        fix = f"use one of: {', '.join(names)}"
        problems = [
            Problem("no_such_field", f"{{{name}}} is no field of this mapping.", fix, where=("destination", setting))
            for setting, template in (("path", self._settings.path), ("deletePath", self._settings.delete_path))
            for name in url_template.placeholders(template or "")
            if name not in names
        ]
        problems += [
            _secret_in_header(name, self._context.connection)
            for name, value in self._settings.headers.items()
            if holds_a_secret(name, value)
        ]
        if self._settings.nested:
            problems += check_names([name for name in (*mapping.fields, mapping.destination.notes) if name])
        reading: list[tuple[str, ...]] = [("destination", "matchOn")] if mapping.destination.match_on else []
        reading += [("fields", name, "write") for name, field in mapping.fields.items() if field.write == "ifEmpty"]
        message = "This needs to read what the destination holds, which an http destination cannot."
        return problems + [Problem("cannot_read_back", message, "take it out", where=where) for where in reading]

    def schema(self, known: Schema | None) -> Schema:
        # The id leaves the path out, so that correcting a path does not forget which values are newest.
        return Schema(self._context.connection, self._settings.path, open=True)

    def find(self, schema: Schema, probes: Sequence[Probe]) -> Sequence[Sequence[Row]]:
        """What was delivered is taken to be there still. What is unconfirmed is sent again, under the same token."""
        return [[Row(probe.record_id)] if probe.record_id else [] for probe in probes]

    def build(self, schema: Schema, change: Change) -> Request:
        try:
            return self._request(schema, change, self._path(schema, change))
        except ProblemError:
            if change.record_id is None:  # Otherwise the ledger may hold the value that the path lacks.
                raise
            return self._request(schema, change, self._template(change))

    def send(self, schema: Schema, changes: Sequence[Change]) -> Sequence[Outcome]:
        """All at once, so that a dead endpoint costs one timeout. Only this thread touches the rate limiter."""
        started: list[Future[Outcome] | Outcome] = []
        with ThreadPoolExecutor(AT_ONCE) as pool:
            for change in changes:
                try:
                    request = self._request(schema, change, self._path(schema, change))
                    self._wait_for_limit(started)
                    started.append(pool.submit(self._exchange, self._with_credentials(request, change), change))
                except ProblemError as error:
                    started.append(Rejected(error.problem))
                except DeliveryError as error:
                    started.append(error.failure)
        answered = [one.result() for one in started if isinstance(one, Future)]
        pauses = [outcome.seconds for outcome in answered if isinstance(outcome, Wait)]
        if pauses and self._limit:
            self._context.limiter.pause(self._limit, max(pauses))
        return [one.result() if isinstance(one, Future) else one for one in started]

    def _wait_for_limit(self, started: Sequence[Future[Outcome] | Outcome]) -> None:
        """Once the rate limiter or the endpoint has said to wait, that goes for the rest of the batch."""
        for one in started:
            outcome = one.result() if isinstance(one, Future) and one.done() else one
            if isinstance(outcome, Wait):
                raise DeliveryError(outcome)
        if self._limit:
            self._context.limiter.enter(self._limit)

    def _exchange(self, request: Request, change: Change) -> Outcome:
        try:
            response = exchange(self._context, request, writes=True)
            return outcome_of(response, change, self._context, self._settings.accept_status)
        except DeliveryError as error:
            return error.failure

    def _template(self, change: Change) -> str:
        settings = self._settings
        if change.delete:
            return settings.delete_path or url_template.of_one_record(settings.path, settings.method)
        return settings.path

    def _path(self, schema: Schema, change: Change) -> str:
        values = _by_name(schema, {**(change.written if change.delete else {}), **change.cells, **change.row})
        return url_template.fill(self._template(change), {**values, url_template.KEY: change.key})

    def _request(self, schema: Schema, change: Change, path: str) -> Request:
        headers = self._settings.headers | {
            "Idempotency-Key": change.token,
            "Hookmap-Key": quote(change.key, safe=":@"),
        }
        if change.delete:
            return Request("DELETE", self._connection.base_url + path, headers)
        newest = {**change.cells, **change.row}
        unmentioned = change.row if self._settings.method == "PUT" else ()  # A PUT erases what it leaves out.
        sent = (*(change.mentioned or change.cells), *unmentioned)
        fields = _by_name(schema, {one: newest[one] for one in sent if one in newest})
        if "content-type" not in map(str.lower, headers):
            headers["Content-Type"] = "application/json"
        body = jsontext.dumps(nested(plain(fields)) if self._settings.nested else plain(fields))
        return Request(self._settings.method, self._connection.base_url + path, headers, body)

    def _with_credentials(self, request: Request, change: Change) -> Request:
        secret = self._context.secret
        if secret.signing:
            body = request.body if isinstance(request.body, bytes) else b""
            signed = signed_headers(secret.signing, change.token, self._context.clock.now(), body)
            request = replace(request, headers={**request.headers, **signed})
        if secret.token:
            header = self._connection.token_header
            token = StaticToken(self._context, header, "") if header else StaticToken(self._context)
            request = replace(request, headers={**request.headers, **token.headers()})
        return request


def _secret_in_header(name: str, connection: str) -> Problem:
    message = f"{name} looks like a secret, and a mapping is no place for one: it is committed, stored and shown."
    fix = f"{token_fix(connection)}; for a header other than Authorization, give the connection a tokenHeader"
    return Problem("secret_in_mapping", message, fix, where=("destination", "headers", name))


def _by_name(schema: Schema, cells: dict[str, Value]) -> dict[str, Value]:
    names = {field_id: name for name, field_id in schema.bindings.items()}
    return {names.get(field_id, field_id): value for field_id, value in cells.items()}
