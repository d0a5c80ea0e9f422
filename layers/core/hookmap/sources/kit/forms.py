"""Form bodies. A name that comes once is text, and one that is repeated is a list."""

import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import parse_qsl

from hookmap.sources.kit.charsets import codec_of, declared_charset, decoded
from hookmap.sources.kit.content_types import unreadable

MAX_FIELDS = 10_000
MAX_MULTIPARTS = 20
_BRACKETED = re.compile(r"[^\[\]]+(?:\[[^\[\]]+\]){0,32}(?:\[\])?")
_NAME_PART = re.compile(r"[^\[\]]+")
_CHARSET_FIELD = re.compile(rb"(?:^|&)_charset_=([\w.-]+)")


def form_charset(body: bytes) -> str | None:
    """A browser declares a form's charset only by filling in a field of this name."""
    found = _CHARSET_FIELD.search(body)
    return found[1].decode().upper() if found else None


def form_pairs(body: bytes, charset: str = "UTF-8") -> list[tuple[str, str]]:
    """`charset` is that of the %-escapes. Raises `ValueError`."""
    return parse_qsl(
        body.decode(), keep_blank_values=True, encoding=codec_of(charset), errors="strict", max_num_fields=MAX_FIELDS
    )


def parse_form(body: bytes, charset: str) -> dict[str, Any]:
    try:
        # A form encodes its own line breaks as %0A, so a bare one at the end was added by an editor.
        return _gathered(form_pairs(body.rstrip(b"\r\n"), charset))
    except UnicodeError:
        raise unreadable(f"The form is not in {charset}.") from None
    except ValueError:
        raise unreadable(f"The form has more than {MAX_FIELDS:,} fields.", "have the sender post JSON") from None


def parse_multipart(body: bytes, content_type: str) -> dict[str, Any]:
    """An uploaded file gives its name only."""
    from email import message_from_bytes, policy

    # The parser's work is the size times the nesting. A field may quote such a header, as a forwarded email does.
    if body.lower().count(b"multipart/") > MAX_MULTIPARTS or body.count(b"\n--") > MAX_FIELDS:
        raise unreadable(f"The multipart form is nested, or has more than {MAX_FIELDS:,} fields.")
    pairs = []
    usual = declared_charset(content_type)
    try:
        form = message_from_bytes(f"Content-Type: {content_type}\r\n\r\n".encode() + body, policy=policy.HTTP)
        if form.defects:
            raise unreadable("The multipart form is cut short, or its boundary is wrong.")
        for part in form.iter_parts():
            name, content = part.get_param("name", header="content-disposition"), part.get_payload(decode=True)
            if not isinstance(name, str) or not isinstance(content, bytes):
                raise unreadable("A part of the multipart form has no name or no content.")
            if name == "_charset_":  # A browser's way to declare it for the fields that follow.
                usual = content.decode()
            charset = part.get_content_charset(usual).upper()
            pairs.append((name, part.get_filename() or decoded(content, charset, "A field of the form")))
    except UnicodeError:
        raise unreadable("The form is not in UTF-8.") from None
    except RecursionError:
        raise unreadable("The multipart form is nested.") from None
    return _gathered(pairs)


def _gathered(pairs: Iterable[tuple[str, str]]) -> dict[str, Any]:
    values: dict[str, list[str]] = {}
    for name, value in pairs:
        values.setdefault(name, []).append(value)
    return {name: each if len(each) > 1 or name.endswith("[]") else each[0] for name, each in values.items()}


class _Branch(dict[str, Any]):
    """An object that brackets made, as against a field's own value."""


def bracketed_parts(name: str) -> list[str]:
    """`guests`, `0` and `email` of `guests[0][email]`. Empty for a name with no brackets."""
    return _NAME_PART.findall(name) if name.endswith("]") and _BRACKETED.fullmatch(name) else []


def nest_brackets(form: Any) -> Any:
    """Adds `data.email` for `data[email]`, and keeps the flat name. A name that is taken is never overwritten."""
    if type(form) is not dict:
        return form
    nested = _Branch()
    for name, value in form.items():
        if not (parts := bracketed_parts(name)):
            continue
        *above, last = parts
        holder: Any = nested
        for part in above:
            holder = holder.setdefault(part, _Branch()) if type(holder) is _Branch else None
        if type(holder) is _Branch:
            holder.setdefault(last, value)
    return {name: _plain(value) for name, value in nested.items()} | form if nested else form


def _plain(value: Any) -> Any:
    """Members named 0, 1, 2 and so on are a list."""
    if type(value) is not _Branch:
        return value
    positions = [str(position) for position in range(len(value))]
    if value.keys() == set(positions):
        return [_plain(value[position]) for position in positions]
    return {name: _plain(inner) for name, inner in value.items()}
