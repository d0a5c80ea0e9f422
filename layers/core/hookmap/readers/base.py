"""What a source's reader does. All that it gives has the shape of that app's webhooks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from pydantic import Field

from hookmap.api.context import AdapterContext
from hookmap.api.credentials import Credential
from hookmap.mapping.model import Settings
from hookmap.model.event import Event
from hookmap.model.jsontext import Json
from hookmap.model.problem import Problem

Names = tuple[str, ...]
"""The member names that lead from a body's root to a value, without list positions."""
Wanted = tuple[str, ...]
"""Names one thing to fetch, in terms of its reader's own. It is stored with what was fetched."""
CHANGED_AT = "hookmap-changed-at"
"""The header that says when a listed object last changed, in ISO 8601, where its webhook's shape has no such member."""


class ReaderSettings(Settings):
    catch_up: bool = Field(True, description="With a token, look every 15 minutes for events that no webhook brought.")


@dataclass(frozen=True, slots=True)
class Interest:
    """What one mapping, or all of a connection's, wants of the source."""

    listens: Callable[[str], bool]
    types: frozenset[str] = frozenset()
    """The types that it listens to and that it names or webhooks have brought."""
    reads: frozenset[Names] = frozenset()
    awaits_another_change: Callable[[Event], bool] = lambda event: False
    """Whether the mapping's filters pick out the changes of some members, and this event has none of those."""
    looked_up: frozenset[Names] = frozenset()
    """What other mappings' lookups read of its records."""
    names_looked_up_by: frozenset[Names] = frozenset()
    """What they find those by, where that is a key that may change."""


@dataclass(frozen=True, slots=True)
class Found:
    """An event, as its webhook would have had it."""

    type: str
    body: Json
    headers: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Window:
    """A stretch of time to catch up on, in seconds since the epoch, with both ends in it."""

    since: float
    until: float
    began: float
    """Nothing that happened before this is wanted, even of an object that has changed since."""


@dataclass(frozen=True, slots=True)
class Gap:
    """Something that a mapping reads and an event lacks."""

    wanted: Wanted
    fill: Callable[[Any], None]
    """Puts what was fetched into the event."""
    required: bool = False
    """Without it the event's records fail. Otherwise only those fail that the mapping cannot make without it."""


class Past(NamedTuple):
    """What an app's history says of one object at one time."""

    parts: Mapping[int, dict[str, Json]]
    """As `Event.as_it_was` has them, by the microsecond at which they got their values."""
    is_whole: bool


class Reader(ABC):
    """One connection's API. Methods that are not abstract are optional. Any call may raise `DeliveryError`."""

    credential: ClassVar[Credential]
    settings_model: ClassVar[type[ReaderSettings]] = ReaderSettings
    overlap_seconds: ClassVar[float] = 300
    """How far a listing may lag, and so how much of the last catch-up the next one reads again."""
    window_seconds: ClassVar[float] = 6 * 3600
    """After a long stop, catch-up stores its cursor this often."""
    kept_seconds: ClassVar[float] = float("inf")
    """How long the app lists its events for."""
    most_feeds: ClassVar[int | None] = None
    """In one scheduled catch-up, where reads are scarce. The others take their turns."""

    def __init_subclass__(cls) -> None:
        if (cls.gaps is Reader.gaps) != (cls.fetch is Reader.fetch):
            raise TypeError(f"{cls.__name__} must define both gaps and fetch, or neither")

    def __init__(self, connection: Mapping[str, Any], context: AdapterContext, hints: Mapping[str, str]) -> None:
        """`hints` are what `hints_in` has found in the connection's webhooks so far."""
        self.connection = connection
        self.context = context
        self.hints = hints

    @staticmethod
    def hints_in(event: Event) -> dict[str, str]:
        """What a webhook tells of where and how to read, such as its form's id."""
        return {}

    def hinted(self, prefix: str) -> list[str]:
        return sorted(name.removeprefix(prefix) for name in self.hints if name.startswith(prefix))

    @abstractmethod
    def check_access(self, interest: Interest) -> None:
        """Makes a small call for each kind of thing that would be read."""

    # Completing

    @staticmethod
    def gaps(event: Event, interest: Interest) -> list[Gap]:
        """Pure. Filling a gap closes it, and may open others."""
        return []

    def fetch(self, wanted: Sequence[Wanted]) -> Iterator[tuple[Wanted, Any]]:
        """Each with its data, or with the `Problem` that the app will not give it. A reader with `gaps` needs it."""
        return iter(())

    def by_id(self, key: str) -> Found | None:
        """For `lookupField`. None if there is no such object, or its id does not say what it is."""
        return None

    @staticmethod
    def address_of(event: Event) -> str:
        """Names its object for `unsent_changes`. Empty where webhooks tell of every change."""
        return ""

    def unsent_changes(self, address: str, time: float, interest: Interest, body: Json) -> Past:
        """For `lookupField`: what it reads that no webhook keeps up to date, or that the `body` it has lacks."""
        return Past({}, is_whole=True)

    def as_it_is_now(self, event: Event) -> Json | None:
        """To settle a tie: the event's body, with its subject as the API has it now. None if that cannot be read."""
        return None

    # History

    @abstractmethod
    def objects(self, interest: Interest, since: float | None) -> Iterator[list[Found]]:
        """Pages of objects as they are now, each as the latest event that it has had and that is listened to."""

    @staticmethod
    def changed_at(event: Event) -> float:
        """When a listed object last changed, as near as it tells. `event` is what the source makes of its body."""
        return event.time.timestamp()

    @staticmethod
    def created_at(event: Event) -> float:
        """Of an object in a file, where that is the only time that every export has. 0 where it is not known."""
        return 0

    @staticmethod
    def event_shown_by(record: Json, listens: Callable[[str], bool]) -> str | None:
        """For a bare object in a file: the latest event that its status shows, a heard one if there is any."""
        return None

    def deletion_of(self, object_id: str, interest: Interest) -> Found | None:
        """Reads an object, and gives the event of its deletion if it is gone. None if it is there, or may be hidden."""
        return None

    # Catching up

    @abstractmethod
    def feeds(self, interest: Interest) -> Collection[str]:
        """The listings that hold the connection's events, such as one for each form. Each has a cursor."""

    @abstractmethod
    def changes(
        self, feed: str, interest: Interest, window: Window, is_known: Callable[[str], bool]
    ) -> Iterator[list[Found]]:
        """Pages of the window's events, in any order. `is_known` takes an identity, and can save a costly call."""

    @staticmethod
    def identity(event: Event) -> str | None:
        """The same whether a webhook or `changes` brought the event. None for one that `changes` never gives."""
        return event.id

    @staticmethod
    def is_covered_by(event: Event, past: Event) -> bool:
        """Whether a past event of the same record, known only by its type, id and time, stands for this one."""
        return past.id == event.id


def no_history(title: str, can_list: str) -> Problem:
    return Problem(
        "no_history",
        f"{title} cannot list the objects of this mapping's events.",
        f"name events about {can_list} in source.events, or load a file with `hookmap backfill`",
    )


def not_told(connection: str, setting: str) -> Problem:
    message = f"No webhook has shown yet which {setting} the connection {connection} is about."
    return Problem("missing_source_setting", message, f"list them under its {setting} setting, and push")
