"""Makes a source class of a sender's file: the generic webhook source, with the file's settings filled in."""

import tomllib
from dataclasses import fields
from functools import cache
from typing import Any, ClassVar

from hookmap.sources.kit.settings import camel_case
from hookmap.sources.senders import FOLDER
from hookmap.sources.webhook.source import WebhookSource

_FIELD_NAMES = {camel_case(field.name): field.name for field in fields(WebhookSource)}


class Sender(WebhookSource):
    preset: ClassVar[dict[str, Any]]
    """The file's settings, by field name."""
    tested_against: ClassVar[tuple[str, ...]]
    note: ClassVar[str]

    def __init__(self, **settings: Any) -> None:
        super().__init__(**self.preset | settings)

    @property
    def required_places(self) -> frozenset[str]:
        """Not all of a sender's events have an id or a time. One that the connection names itself has to be there."""
        return frozenset(name for name in super().required_places if getattr(self, name) != self.preset.get(name))

    @classmethod
    def setting_fields(cls) -> tuple[str, ...]:
        """A connection cannot change how its sender authenticates."""
        source = cls()
        optional = {
            "username": source.auth == "basic",
            "public_url": "url" in source.signed_references,
            "tolerance": source.scheme.is_timed,
        }
        needed = [name for name, applies in optional.items() if applies]
        return (*needed, "event_type", "event_id", "event_time", "keep_headers", "whole_records", "timezone", "locale")


def read_sender_file(name: str) -> dict[str, Any]:
    data = tomllib.loads((FOLDER / f"{name}.toml").read_text(encoding="utf-8"))
    if "extends" not in data:
        return data
    # A variant authenticates in its own way, and shares the rest.
    shared = ("eventTypes", "eventType", "eventId", "eventTime", "records", "kinds", "fields", "handshakes")
    base = read_sender_file(data.pop("extends"))
    return {key: base[key] for key in shared if key in base} | data


@cache
def sender_class(name: str) -> type[Sender]:
    data = read_sender_file(name)
    attributes = {
        "title": data.pop("title"),
        "secret_name": data.pop("secretName"),
        "setup_steps": tuple(data.pop("setupSteps")),
        "event_types": tuple(data.pop("eventTypes")),
        "is_thin": data.pop("thin", False),
        "tested_against": tuple(data.pop("testedAgainst", ())),
        "note": data.pop("note", ""),
    }
    # Every sender takes 200, and some take nothing else.
    data["replies"] = replies = data.get("replies", {})
    replies["accepted"] = {"status": 200} | replies.get("accepted", {})
    attributes["preset"] = {_FIELD_NAMES[key]: value for key, value in data.items()}
    made: type[Sender] = type(f"{name.title()}Source", (Sender,), attributes)
    made.dialect = made().dialect
    return made
