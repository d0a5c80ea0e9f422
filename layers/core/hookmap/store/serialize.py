"""Structures as compressed JSON. DynamoDB's own maps would cost more, and hold only 38 digits of a number."""

import hashlib
import zlib
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from typing import Any, TypeVar

import msgspec

from hookmap.model import jsontext
from hookmap.model.values import Attachment, Money, Value

Shape = TypeVar("Shape")


def digest(*parts: object, length: int = 20) -> str:
    return hashlib.sha256(jsontext.dumps(parts)).hexdigest()[:length]


def setting_digest(value: Any) -> str:
    """As the catalog notes what a connection's setting was before an edit."""
    return digest(value, length=8)


def pack(value: Any) -> bytes:
    return zlib.compress(jsontext.dumps(value))


@cache
def _decoder(shape: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(shape, float_hook=Decimal)


def unpack(packed: bytes, shape: type[Shape]) -> Shape:
    value: Shape = _decoder(shape).decode(zlib.decompress(packed))  # type: ignore[arg-type] # a class is hashable
    return value


def tagged(value: Value) -> Any:
    """A value as JSON that keeps its type. Every object in the result is a tag."""
    if isinstance(value, list):
        return [tagged(item) for item in value]
    if isinstance(value, dict):
        return {"object": {name: tagged(item) for name, item in value.items()}}
    if isinstance(value, Money):
        return {"money": [str(value.amount), value.currency, value.exponent]}
    if isinstance(value, date):
        return {"instant" if isinstance(value, datetime) else "date": value.isoformat()}
    if isinstance(value, Attachment):
        return {"file": [value.url, value.name]}
    return value


def untagged(stored: Any) -> Value:
    match stored:
        case list():
            return [untagged(item) for item in stored]
        case {"object": members}:
            return {name: untagged(item) for name, item in members.items()}
        case {"money": [amount, currency, exponent]}:
            return Money(Decimal(amount), currency, exponent)
        case {"instant": text}:
            return datetime.fromisoformat(text)
        case {"date": text}:
            return date.fromisoformat(text)
        case {"file": [url, name]}:
            return Attachment(url, name)
    return stored
