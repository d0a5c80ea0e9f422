"""The local Notion's state and errors."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from uuid import UUID

from hookmap.model.jsontext import Json
from hookmap.model.schema import Person


class ApiError(Exception):
    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.code = code


def invalid(message: str) -> ApiError:
    return ApiError(400, "validation_error", message)


def not_found(kind: str, wanted: str) -> ApiError:
    message = f"Could not find {kind} with ID: {wanted}. Make sure that it is shared with your connection."
    return ApiError(404, "object_not_found", message)


def dashed(given: str) -> str:
    """Dashes are optional in an id. A seeded id that is no UUID stands as it is."""
    try:
        return str(UUID(given))
    except ValueError:
        return given


@dataclass
class Property:
    id: str
    name: str
    type: str
    options: dict[str, str] = field(default_factory=dict)
    """Names by id."""
    related: str | None = None
    number_format: str = "number"
    seeded: frozenset[str] = frozenset()
    """The ids of the options that came from a schema's file."""

    def options_made(self, besides: dict[str, str]) -> dict[str, str]:
        """By writes or by hand. Pages have them, though the file does not."""
        made = (pair for pair in self.options.items() if pair[0] not in self.seeded)
        return {one: name for one, name in made if one not in besides and name not in besides.values()}


@dataclass
class Source:
    id: str
    name: str
    database: str
    properties: dict[str, Property] = field(default_factory=dict)

    def property(self, id_or_name: str) -> Property:
        found = self.properties.get(id_or_name) or next(
            (one for one in self.properties.values() if one.name == id_or_name), None
        )
        if not found:
            raise invalid(f"{id_or_name} is not a property that exists.")
        return found


@dataclass
class Page:
    id: str
    source: Source
    indexed_at: float
    """When queries begin to see it."""
    values: Json = field(default_factory=dict)
    """By property id. Options are held by id, so that they follow a rename."""
    in_trash: bool = False
    markdown: str = ""

    @property
    def created_time(self) -> str:
        return datetime.fromtimestamp(self.indexed_at, UTC).strftime("%Y-%m-%dT%H:%M:00.000Z")


@dataclass
class Upload:
    id: str
    filename: str
    content_type: str
    parts_expected: int | None
    expires_at: float
    part_sizes: dict[int, int] = field(default_factory=dict)
    part_digests: dict[int, str] = field(default_factory=dict)
    status: str = "pending"


@dataclass
class Workspace:
    sources: dict[str, Source] = field(default_factory=dict)
    pages: dict[str, Page] = field(default_factory=dict)
    people: dict[str, Person] = field(default_factory=dict)
    uploads: dict[str, Upload] = field(default_factory=dict)
