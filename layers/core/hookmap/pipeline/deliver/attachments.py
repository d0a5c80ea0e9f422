"""Copies attachments to the bucket at first sight, so that a retry or replay works after their links have expired."""

import io
import mimetypes
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from typing import IO, Any
from urllib.parse import unquote, urlsplit

from hookmap.api.outcome import DeliveryFailure, Rejected, Retry
from hookmap.destinations.base import FileCopy
from hookmap.model.clock import Clock
from hookmap.model.problem import ProblemError
from hookmap.model.record import Record
from hookmap.model.values import Attachment
from hookmap.net.download import UNKNOWN_TYPE, Downloader
from hookmap.net.http import NoAnswerError, NotSentError
from hookmap.pipeline.deliver.units import PendingRecord
from hookmap.sources.base import Source
from hookmap.store.aws.bucket import folder_of
from hookmap.store.serialize import digest
from hookmap.store.store import Store

MAX_FILE_BYTES = 250 * 2**20
"""What can be fetched and sent on within Deliver's timeout. A larger file goes as its link."""
_OFFICE = "application/vnd.openxmlformats-officedocument."
_EXTENSIONS = {
    f"{_OFFICE}wordprocessingml.document": ".docx",
    f"{_OFFICE}spreadsheetml.sheet": ".xlsx",
    f"{_OFFICE}presentationml.presentation": ".pptx",
    "application/vnd.oasis.opendocument.text": ".odt",
    "application/vnd.oasis.opendocument.spreadsheet": ".ods",
    "audio/amr": ".amr",
    "audio/mp4": ".m4a",
    "audio/ogg": ".ogg",
    "image/webp": ".webp",
    "text/calendar": ".ics",
}
"""Python knows these only from /etc/mime.types, which Lambda lacks."""


class _TooLargeError(Exception):
    pass


class _Stream(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes], clock: Clock, deadline: float) -> None:
        self._chunks = chunks
        self._clock = clock
        self._deadline = deadline
        self._rest = memoryview(b"")
        self._size = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._rest:
            self._rest = memoryview(next(filter(None, self._chunks), b""))
            self._size += len(self._rest)
            if self._size > MAX_FILE_BYTES:
                raise _TooLargeError
            if self._clock.now() > self._deadline:
                raise NoAnswerError("too slow")
        taken, self._rest = self._rest[: len(buffer)], self._rest[len(buffer) :]
        buffer[: len(taken)] = taken
        return len(taken)


def stream_of(chunks: Iterator[bytes], clock: Clock, deadline: float) -> IO[bytes]:
    """Buffered, as the uploader takes a short read for the end of the file."""
    return io.BufferedReader(_Stream(chunks, clock, deadline))


def attachments_of(record: Record) -> list[tuple[str, Attachment]]:
    lists = ((name, value) for name, value in record.fields.items() if isinstance(value, list))
    return [(name, item) for name, items in lists for item in items if isinstance(item, Attachment)]


class Files:
    def __init__(self, store: Store, downloader: Downloader, source: Source, deadline: float) -> None:
        self._store = store
        self._downloader = downloader
        self._hosts = source.file_hosts()
        self._deadline = deadline

    def copy(self, pending: PendingRecord) -> DeliveryFailure | None:
        """Every file is tried, even after one has failed."""
        failure: DeliveryFailure | None = None
        record = pending.record
        if not record.is_let_through:
            record.leave_out(record.carried.intersection(field for field, _ in attachments_of(record)))
        for field, attachment in attachments_of(record):
            try:
                pending.files[attachment.url] = self._copy(pending, attachment)
            except _TooLargeError:
                continue
            except ProblemError as error:
                problem = error.problem.at(field=field, value=attachment.url)
                if field in record.carried:  # An earlier event's link may have expired, and the row may have its file.
                    record.leave_out([field])
                    record.problems.append(replace(problem, level="warning"))
                else:
                    failure = Rejected(problem)
            except (NotSentError, NoAnswerError) as error:
                failure = failure or Retry(f'a file for "{field}" could not be fetched ({error})')
        return failure

    def _copy(self, pending: PendingRecord, attachment: Attachment) -> FileCopy:
        bucket, arrival = self._store.bucket, pending.routed.arrival
        key = f"{folder_of(arrival.id)}files/{digest(attachment.url)}"
        if (described := bucket.describe(key)) is None:
            self._note_files(pending)
            token = self._store.secrets.get(arrival.connection).token if self._hosts else None
            with self._downloader.open_download(attachment.url, token=token, token_hosts=self._hosts) as download:
                if (download.size or 0) > MAX_FILE_BYTES:
                    raise _TooLargeError
                self._refuse_sign_in_page(attachment, download.content_type)
                stream = stream_of(download.chunks(), self._store.clock, self._deadline)
                bucket.put_stream(key, stream, download.content_type, download.name or "")
            pending.message.pinned = False  # A pin covers only what was there when it was made.
            described = bucket.describe(key)
            assert described
        size, content_type, served_as = described
        name = _name_of(attachment, served_as, content_type)
        return FileCopy(name, content_type, size, partial(bucket.chunks, key), partial(bucket.link, key))

    def _note_files(self, pending: PendingRecord) -> None:
        message, arrivals = pending.message, self._store.arrivals
        with message.lock:
            if not message.stored:
                arrivals.keep(pending.routed.arrival, self._store.clock.now())
                message.stored = True
        arrivals.note_files(pending.routed.arrival.id)

    def _refuse_sign_in_page(self, attachment: Attachment, content_type: str) -> None:
        """Slack answers a request without the right token with such a page, and with 200."""
        parts = urlsplit(attachment.url)
        if content_type == "text/html" and parts.hostname in self._hosts and not parts.path.endswith((".html", ".htm")):
            fix = "give the source's connection a token that may read files, then replay"
            raise ProblemError("file_unavailable", f"{parts.hostname} gave a web page instead of the file.", fix=fix)


def _name_of(attachment: Attachment, served_as: str, content_type: str) -> str:
    """A URL often ends in `/pdf` or `/download`, and the apps tell a file's kind by its extension."""
    from_url = attachment.name == (unquote(urlsplit(attachment.url).path.rpartition("/")[2]) or "file")
    name = served_as if served_as and from_url else attachment.name
    if PurePosixPath(name).suffix or content_type == UNKNOWN_TYPE:
        return name
    return name + (_EXTENSIONS.get(content_type) or mimetypes.guess_extension(content_type) or "")
