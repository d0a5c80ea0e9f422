"""Posts, edits, threads and deletes a record's message."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

from hookmap.api.limits import Limit
from hookmap.api.outcome import Delivered, DeliveryError, Gone, Outcome, Rejected
from hookmap.api.statuses import ignoring
from hookmap.destinations.base import Change, Probe, Row, Traits
from hookmap.destinations.kit.access import denied
from hookmap.destinations.kit.adapter import BaseAdapter
from hookmap.destinations.kit.batching import half_written, one_by_one
from hookmap.destinations.slack import channels
from hookmap.destinations.slack.checks import problems_of
from hookmap.destinations.slack.client import Client
from hookmap.destinations.slack.files import share_files
from hookmap.destinations.slack.find import Address, UnreadableError, digest, mark, metadata, posted_since, thread_of
from hookmap.destinations.slack.markup import Template
from hookmap.destinations.slack.message import AS_WRITTEN, Message
from hookmap.destinations.slack.settings import INFO, Connection, TargetSettings, is_id
from hookmap.mapping.model import MappingFile
from hookmap.model.jsontext import Json
from hookmap.model.problem import Problem, ProblemError
from hookmap.model.schema import Person, Schema
from hookmap.model.values import Value
from hookmap.net.http import Request

SETTLE_SECONDS = 30
_SHOW_HISTORY = "give the app channels:history and channels:read (groups: if private), and invite it to the channel"


class Adapter(BaseAdapter[Connection, TargetSettings]):
    info = INFO
    connection_settings = Connection
    target_settings = TargetSettings

    @property
    def _client(self) -> Client:
        return Client(self._connection, self._context)

    @cached_property
    def _template(self) -> Template:
        return Template(self._settings.text)

    def traits(self, schema: Schema, key_field: str | None) -> Traits:
        edits = self._settings.on_repeat == "edit"
        key = self._settings.channel_field

        def pace_of(fields: Mapping[str, Value]) -> Limit:
            channel = self._settings.channel
            with suppress(ProblemError):
                channel = channels.chosen(self._settings, schema, fields.get(key or ""))
            return self._client.limit_of("chat.update" if edits else "chat.postMessage", {"channel": channel})

        pace = pace_of({})
        return Traits(
            1,
            SETTLE_SECONDS,
            own_rows=True,
            every_event=not edits,
            is_final=not edits,
            pace=pace,
            pace_of=pace_of if key else None,
        )

    def check(self, mapping: MappingFile, schema: Schema | None) -> list[Problem]:
        return list(problems_of(mapping, self._settings))

    def schema(self, known: Schema | None) -> Schema:
        return channels.read_schema(self._client, self._settings, known)

    def people(self) -> Sequence[Person]:
        members = {one["id"]: one for listed in self._client.by_workspace("users.list", "members") for one in listed}
        return [
            Person(
                id=member["id"],
                email=member.get("profile", {}).get("email"),
                username=member.get("name"),
                name=member.get("real_name") or member.get("profile", {}).get("real_name") or None,
                active=not member.get("deleted"),
            )
            for member in members.values()
            if not (member.get("is_bot") or member.get("is_app_user") or member["id"] == "USLACKBOT")
        ]

    def find(self, schema: Schema, probes: Sequence[Probe]) -> Sequence[Sequence[Row]]:
        return [[Row(found.record_id, url=found.url)] if (found := self._find(schema, one)) else [] for one in probes]

    def _find(self, schema: Schema, probe: Probe) -> Address | None:
        if probe.record_id:
            return Address.of(probe.record_id)
        if probe.unconfirmed_since is not None:
            # An earlier event may have chosen any of them.
            for channel in channels.allowed(self._settings, schema).values():
                with suppress(UnreadableError):
                    if found := self._posted(channel, probe.unconfirmed_since, "key", self._key_mark(probe.key)):
                        return found
        return None

    def _posted(self, channel: str, since: float, name: str, value: str) -> Address | None:
        if not self._settings.channel_field:  # One of several that is missing must not fail records for the others.
            channel = channels.look_up(self._client, channel)
        if not is_id(channel):
            raise UnreadableError("missing_scope")
        messages = posted_since(self._client, channel, since)
        return next((Address(channel, message["ts"]) for message in messages if mark(message, name) == value), None)

    def _key_mark(self, key: str) -> str:
        # The template tells apart two mappings that post about one record in one channel.
        return digest(self._settings.on_repeat, self._settings.text, key)

    def check_access(self, schema: Schema) -> list[Problem]:
        """Slack posts no message that has no text."""
        problems = []
        if any(field.type == "attachment" for field in schema.fields):
            problems += denied(partial(self._client.call, "files.getUploadURLExternal", {}))
        for name, channel in channels.allowed(self._settings, schema).items():
            refusals = denied(partial(self._client.call, "chat.postMessage", {"channel": channel}))
            problems += [problem.at(value=name) for problem in refusals]
            try:
                self._posted(channel, self._context.clock.now(), "token", "")
            except UnreadableError as error:
                message = f"Slack would not show the history of {name} ({error}), so a retry may post twice."
                problems.append(Problem("no_permission", message, _SHOW_HISTORY, "warning"))
        return problems

    def build(self, schema: Schema, change: Change) -> Request:
        method, arguments, _ = self._plan(schema, change)
        return self._client.method_request(method, arguments)

    def _plan(self, schema: Schema, change: Change) -> tuple[str, Json, list[Problem]]:
        """The method, its arguments, and notes on the message."""
        earlier = self._earlier(change)
        if change.delete:
            return "chat.delete", earlier._asdict() if earlier else {}, []
        edits = self._settings.on_repeat == "edit"
        cells = change.row if edits else change.cells
        message = Message(self._template, schema, cells)
        body = message.content | {"metadata": metadata(key=self._key_mark(change.key), token=change.token)}
        if earlier and edits:
            return "chat.update", earlier._asdict() | body, message.notes
        if earlier:
            place = {"channel": earlier.channel, "thread_ts": earlier.ts}
        else:
            place = {"channel": channels.chosen(self._settings, schema, cells.get(self._settings.channel_field or ""))}
        return "chat.postMessage", place | body | AS_WRITTEN, message.notes

    def _earlier(self, change: Change) -> Address | None:
        """The message that this change acts on."""
        if change.record_id and (change.delete or self._settings.on_repeat != "post"):
            return Address.of(change.record_id)
        return None

    def send(self, schema: Schema, changes: Sequence[Change]) -> Sequence[Outcome]:
        return one_by_one(changes, lambda change: self._send(schema, change))

    def _send(self, schema: Schema, change: Change) -> Outcome:
        if not change.record_id:
            return Delivered("") if change.delete else self._write(schema, change)
        with ignoring("message_not_found", "thread_not_found"):
            return self._write(schema, change)
        return Delivered(change.record_id) if change.delete else Gone()

    def _write(self, schema: Schema, change: Change) -> Outcome:
        method, arguments, notes = self._plan(schema, change)
        earlier = self._earlier(change)
        landed = None
        if method == "chat.postMessage" and change.unconfirmed_since is not None:
            try:
                landed = self._landed(arguments["channel"], change.token, change.unconfirmed_since, earlier)
            except UnreadableError as error:
                notes.append(_may_be_twice(str(error)))
        address = landed or self._call(method, arguments, earlier)
        if change.delete:
            return Delivered(address.record_id)
        delivered = Delivered(address.record_id, address.url, created=address != earlier, notes=tuple(notes))
        return self._with_files(delivered, change, is_new=delivered.created and not landed)

    def _landed(self, channel: str, token: str, since: float, parent: Address | None) -> Address | None:
        """The record's message, if the unconfirmed write took effect."""
        if parent and any(mark(message, "token") == token for message in thread_of(self._client, parent)):
            return parent
        return self._posted(channel, since, "token", token)

    def _call(self, method: str, arguments: Json, earlier: Address | None) -> Address:
        answer = self._client.call(method, arguments, gives="ts")
        # Slack posts a reply to a deleted message in the channel itself, where it becomes the record's message.
        unthreaded = "thread_ts" in arguments and "message" in answer and "thread_ts" not in answer["message"]
        return earlier if earlier and not unthreaded else Address(answer["channel"], answer["ts"])

    def _with_files(self, delivered: Delivered, change: Change, *, is_new: bool) -> Outcome:
        """The message has landed, so no failure from here on may say that nothing was written."""
        try:
            notes = tuple(share_files(self._client, Address.of(delivered.record_id), change, is_new=is_new))
        except DeliveryError as error:
            if not isinstance(error.failure, Rejected):
                return half_written("the message was posted, but not all its files", error.failure)
            message = f"The message was posted, but not all its files. {error.failure.problem.message}"
            notes = (Problem("file_left_out", message, error.failure.problem.fix, "warning"),)
        return replace(delivered, notes=delivered.notes + notes)


def _may_be_twice(reason: str) -> Problem:
    return Problem(
        "possible_duplicate",
        f"An earlier try may have been posted too: Slack would not show the channel's history ({reason}).",
        _SHOW_HISTORY,
        "warning",
    )
