"""Tells a key that is an object's own name, and may change, from one that names a group, a state or an event."""

from hookmap.engine.read.search import Search
from hookmap.mapping.model import SourceSection
from hookmap.model.event import Dialect
from hookmap.model.names import split_words
from hookmap.model.problem import ProblemError

_PEOPLE = ("account", "client", "contact", "customer", "lead", "member", "person", "profile", "subscriber", "user")
_NAMES_OF = {
    **dict.fromkeys(_PEOPLE, ("email", "handle", "login", "name", "phone", "username")),
    **dict.fromkeys(("company", "organization", "team"), ("domain", "handle", "login", "name", "slug")),
    **dict.fromkeys(("collection", "product", "project", "repository"), ("handle", "name", "sku", "slug", "title")),
}
"""By kind of object. An order's email is its buyer's, and a user's domain is their company's."""
_OTHERS_NAMES = {
    **{noun: names for noun, names in _NAMES_OF.items() if noun not in ("account", "profile")},
    **dict.fromkeys(("invitation", "invite", "invited"), _NAMES_OF["user"]),
}
"""By a word in an event's action. A user's profile is no other thing."""
_QUALIFIERS = frozenset({"address", "full", "mobile", "number", "primary"})
_OWN_MEMBERS = frozenset({"attributes", "metadata", "properties"})
_SPELLING_STEPS = frozenset({"lowercase", "slugify", "toPhone", "toString", "trim", "uppercase"})


def names_in_key(source: SourceSection) -> frozenset[str]:
    """`email` for `properties.email_address`. Empty where the key can be no object's own name."""
    if source.key is None or source.parent or source.on_removed == "keep":
        return frozenset()
    steps = (name for call in source.key.steps for name in ([call] if isinstance(call, str) else call))
    names = set(map(_name_at, source.key.from_)) if _SPELLING_STEPS.issuperset(steps) else set()
    return frozenset(name for known in _NAMES_OF.values() for name in known if name in names)


def is_named_by(names: frozenset[str], event_type: str, dialect: Dialect) -> bool:
    """Whether the event's object is. In `team.member_added`, a name may be the member's."""
    if names.isdisjoint(_NAMES_OF.get(dialect.noun(event_type), ())):
        return False
    action = split_words(event_type.replace("/", ".").rpartition(".")[2])
    return all(names.isdisjoint(_OTHERS_NAMES.get(word.lower().removesuffix("s"), ())) for word in action)


def _name_at(path: str) -> str:
    try:
        *holders, last = Search(path.strip()).members or [""]
    except ProblemError:
        return ""
    words = (word for word in map(str.lower, split_words(last)) if word not in _QUALIFIERS)
    return "".join(words) if _OWN_MEMBERS.issuperset(holders) else ""
