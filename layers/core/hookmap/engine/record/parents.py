"""The parent of an event's records, such as a product for its variants, and how much of its list the event holds."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from hookmap.engine.read.compile_context import CompileContext, Findings
from hookmap.engine.read.location import Location
from hookmap.engine.read.scope import RecordScope
from hookmap.engine.read.search import Search
from hookmap.engine.record.changing_keys import is_item_named_by, is_named_by, names_in_key
from hookmap.engine.record.keys import KeyPlan, format_key
from hookmap.mapping.model import Origin, SourceSection
from hookmap.model.event import Dialect, Event
from hookmap.model.meaning import Extent
from hookmap.model.names import split_words
from hookmap.model.problem import Problem, ProblemError
from hookmap.model.values import Value
from hookmap.paths import compile_path

_NAME_NO_RECORD = frozenset({
    "type", "event", "action", "topic", "kind", "status", "state", "reason", "version", "attempt", "mode",
    "time", "timestamp", "date", "at", "on", "created", "updated", "deleted", "ts",
})  # fmt: skip
"""As the last word of a member's name. Any other text or whole number may say which record is meant."""
_UNNAMED_PARENT = Problem(
    "ambiguous_parent",
    "Rows are removed by the nearest id around their list, which may be missing, or the hook's or the event's.",
    "set source.parent to the path of the parent's id, which may be $.id",
    "warning",
)


class Parent(NamedTuple):
    """What an event's records were expanded from: the product, for its variants."""

    key: str
    certain: bool
    """False for the `id` at the top of an unknown sender's body, which may be the hook's own."""


class ParentPlan:
    def __init__(
        self,
        source: SourceSection,
        records: Search | None,
        default_record: str,
        default_key: tuple[str, ...],
        context: CompileContext,
    ) -> None:
        dialect = context.setting.dialect
        self._subject = Search(default_record)
        self._expands = records is not None and records.path.many
        self._names = records.path.pattern if records else None
        self._takes_all = records is not None and _takes_every_item(records.path.text)
        self._dialect = dialect
        plain_key = source.key.from_ if source.key and not source.key.steps else ()
        self._key_names = {"_".join(split_words(path)).lower().removesuffix("_id") for path in plain_key}
        self._key: KeyPlan | None = None
        self.is_the_record = False
        """It is the source's id of a record that the mapping knows by another key."""
        self._own_names = frozenset[str]()
        """What the key may be of its object, such as its email."""
        self._is_for_deletions = True
        """Otherwise an object's id is read only so as to follow its key."""
        self._has_named_id, self._id_path = False, source.id
        self._default_id: KeyPlan | None = None
        self._item_id = _item_id(source, records, context) if records and self._expands else None
        if source.id and source.parent and not self._expands:
            message = "source.parent is for the items of a list, and this record is none."
            context.under("source", "parent").refuse("invalid_origin", message, fix="keep only source.id")
        if source.id and records and not self._expands:
            self._subject, self._key = records, KeyPlan(_origin(source.id), (), context.under("source", "id"))
            self.is_the_record, self._is_for_deletions = True, bool(source.delete_on)
            self._has_named_id = source.on_removed != "keep"
            if default_key and (records.members or not dialect.key_optional):
                self._default_id = KeyPlan(None, default_key, replace(context, findings=Findings()))
        elif source.parent:
            self._subject = Search("$")
            self._key = KeyPlan(_origin(source.parent), (), context.under("source", "parent"))
        elif default_key and not dialect.key_optional:
            subject, names = self._subject.path.pattern or (), self._names
            in_subject = self._expands and (names is None or names[: len(subject)] == subject)
            # A deletion often holds only the source's id, which then has to lead to the row under the mapping's key.
            renamed = not self._expands and names == subject and bool(source.key)
            self._own_names = names_in_key(source) if renamed else frozenset()
            self._is_for_deletions = not renamed or bool(source.delete_on)
            renamed = renamed and bool(source.delete_on or self._own_names)
            self._key = KeyPlan(None, default_key, context.under("source")) if in_subject or renamed else None
            self.is_the_record = renamed
        elif self._expands and (source.delete_on or source.on_removed == "delete"):
            context.under("source", "record").add(_UNNAMED_PARENT)
        elif records and records.members and names_in_key(source):  # An id at the top of the body may be the hook's.
            self._subject, self._key = records, KeyPlan(None, ("id",), context.under("source"))
            self.is_the_record, self._own_names, self._is_for_deletions = True, names_in_key(source), False

    def key_may_change(self, event_type: str) -> bool:
        return self._has_named_id or (bool(self._own_names) and is_named_by(self._own_names, event_type, self._dialect))

    @property
    def item_keys_may_change(self) -> bool:
        return self._item_id is not None

    def item_id(self, scope: RecordScope) -> str | None:
        """Of the item that `scope` is at, where its key may change."""
        found = _key_or_none(self._item_id, scope) if self._item_id else None
        return f"{self._id_path} {found}" if found and self._id_path else found  # Another path's ids are other items'.

    def default_id(self, scope: RecordScope) -> str | None:
        """What its events went by until the mapping named another id."""
        locations = self._subject.in_body(scope) if self._default_id else ()
        return self.id_at(locations[0], scope, self._default_id) if len(locations) == 1 else None

    def read(self, scope: RecordScope) -> Parent | None:
        if not (self._is_for_deletions or self.key_may_change(scope.event.type)):
            return None
        if self._key:
            locations = self._subject.in_body(scope)
            key, certain = self.id_at(locations[0], scope) if len(locations) == 1 else None, True
        elif self._expands:
            key, depth = _nearest_id(scope.event.body, self._names or ())
            certain = depth > 0  # The id at the top of an unknown sender's body may be the event's or the hook's.
        else:
            return None
        return None if key is None or (key == scope.event.id and not certain) else Parent(key, certain)

    def is_named_by_key(self, event: Event) -> bool:
        """Whether the mapping's key is this object's id in others, as `customer` is in a subscription."""
        return self.is_the_record and self._dialect.noun(event.type) in self._key_names

    def extent(self, body: Value, dialect: Dialect) -> Extent | None:
        """None where the event has no such list."""
        if not self._expands:
            return None
        extents = _extents(body, self._names, dialect) if self._names else {Extent.UNKNOWN}
        if not extents or Extent.CUT in extents:
            return Extent.CUT if extents else None
        if Extent.PAGE in extents:
            return Extent.PAGE
        return Extent.WHOLE if extents == {Extent.WHOLE} and self._takes_all else Extent.UNKNOWN

    def id_at(self, location: Location, scope: RecordScope, key: KeyPlan | None = None) -> str | None:
        scope.enter(location)
        return _key_or_none(key, scope) if (key := key or self._key) else None


def _origin(path: str) -> Origin:
    return Origin.model_validate(path)


def _key_or_none(key: KeyPlan, scope: RecordScope) -> str | None:
    try:
        return key.read(scope, None)
    except ProblemError:
        return None


def _item_id(source: SourceSection, records: Search, context: CompileContext) -> KeyPlan | None:
    is_named = is_item_named_by(names_in_key(source), "".join((records.path.pattern or ())[-1:]))
    if source.on_removed == "keep" or not (source.id or is_named):
        return None
    return KeyPlan(_origin(source.id or "id"), (), context.under("source", "id"))


def require_no_other_name(parent: Parent, event: Event) -> None:
    """A deletion under a hook's id has to name its record in another member. One with no such member means that id."""
    if not parent.certain and (names := next(_other_names(event.body, (), {parent.key, event.id, event.type}), None)):
        raise ProblemError(
            "ambiguous_parent",
            f"The body's id may be the hook's, and {'.'.join(names)} may say what is deleted. No row was removed.",
            fix="set source.parent to $.id and replay; or to the right path, and replay that parent's earlier runs too",
            value=parent.key,
        )


def _other_names(value: Value, names: tuple[str, ...], known: set[str]) -> Iterator[tuple[str, ...]]:
    if type(value) is dict:
        for name, member in value.items():
            yield from _other_names(member, (*names, name), known)
    elif type(value) is list:
        for item in value:
            yield from _other_names(item, names, known)
    elif type(value) in (str, int) and value != "" and str(value) not in known:
        last_word = "".join(split_words(names[-1])[-1:]).lower()
        yield from () if last_word in _NAME_NO_RECORD else [names]


def _takes_every_item(path: str) -> bool:
    """An item that a filter or a slice passes over has not left its list."""
    return not compile_path(path.replace("[*]", "[0]")).many


def _nearest_id(body: Value, names: tuple[str, ...]) -> tuple[str | None, int]:
    """The id of the innermost object around the list that has one, and how deep that object lies."""
    found: tuple[str | None, int] = None, 0
    for depth, name in enumerate(names):
        if type(body) is not dict:
            break
        if type(body.get("id")) in (str, int) and (key := format_key(body["id"])):
            found = key, depth
        body = body.get(name)
    return found


def _extents(body: Value, names: tuple[str, ...], dialect: Dialect) -> set[Extent]:
    """Of every list on the way to the records."""
    extents, holders = set(), [body]
    for depth, name in enumerate(names, 1):
        values = []
        for holder in holders:
            value = holder.get(name) if type(holder) is dict else None
            if type(value) is list:
                extent = dialect.extent(names[:depth], holder)
                has_more = extent is Extent.UNKNOWN and any(
                    holder.get(flag) is True for flag in ("has_more", "hasMore")
                )
                extents.add(Extent.PAGE if has_more else extent)
                values += value
            else:
                values.append(value)
        holders = values
    return extents
