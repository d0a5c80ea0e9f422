"""Tells a key that is an object's own name, and may change, from one that names a group, a state or an event."""

from itertools import dropwhile

from hookmap.engine.read.search import Search
from hookmap.mapping.model import SourceSection
from hookmap.mapping.steps import step_names
from hookmap.model.event import Dialect
from hookmap.model.names import split_words
from hookmap.model.problem import Problem, ProblemError

_PEOPLE = (
    *("account", "candidate", "client", "contact", "customer", "employee", "lead", "member", "person", "profile"),
    *("student", "subscriber", "user"),
)
_NAMES_OF = {
    **dict.fromkeys(_PEOPLE, ("email", "handle", "login", "name", "phone", "username")),
    **dict.fromkeys(("company", "organization", "team"), ("domain", "handle", "login", "name", "slug")),
    **dict.fromkeys(("collection", "product", "project", "repository"), ("handle", "name", "sku", "slug", "title")),
    **dict.fromkeys(("article", "page", "post"), ("handle", "slug")),
    "issue": ("identifier", "key"),
    "variant": ("barcode", "sku"),
}
"""By kind of object. An order's email is its buyer's, and a user's domain is their company's."""
_OTHERS_NAMES = {
    **{noun: names for noun, names in _NAMES_OF.items() if noun not in ("account", "profile")},
    **dict.fromkeys(("invitation", "invite", "invited"), _NAMES_OF["user"]),
}
"""By a word in an event's action. A user's profile is no other thing."""
_QUALIFIERS = frozenset({"address", "addresses", "full", "mobile", "number", "numbers", "primary", "value"})
_OWN_MEMBERS = frozenset({"attributes", "metadata", "properties"})
_SPELLING_STEPS = frozenset({"lowercase", "slugify", "toPhone", "toString", "trim", "uppercase"})


def names_in_key(source: SourceSection) -> frozenset[str]:
    """`email` for `properties.email_address`. Empty where the key can be no object's own name."""
    if source.key is None or source.on_removed == "keep":
        return frozenset()
    steps = step_names(source.key.steps)
    names = set(map(_name_at, source.key.from_)) if _SPELLING_STEPS.issuperset(steps) else set()
    return frozenset(name for known in _NAMES_OF.values() for name in known if name in names)


def is_named_by(names: frozenset[str], event_type: str, dialect: Dialect) -> bool:
    """Whether the event's object is. In `account.user_invited`, an email is not the account's."""
    kind, _, last = event_type.replace("/", ".").rpartition(":")[2].rpartition(".")
    action = [word.lower().removesuffix("s") for word in split_words(last)]
    noun, action = (dialect.noun(event_type), action) if kind else ("".join(action[:1]), action[1:])
    is_named = not names.isdisjoint(_NAMES_OF.get(noun, ()))
    return is_named and all(names.isdisjoint(_OTHERS_NAMES.get(word, ())) for word in action)


def is_item_named_by(names: frozenset[str], list_name: str) -> bool:
    """A variant's SKU is its own, and a line item's is its product's."""
    noun = "".join(split_words(list_name)[-1:]).lower().removesuffix("s")
    return not names.isdisjoint(_NAMES_OF.get(noun, ()))


def unfollowed_key(names: frozenset[str]) -> Problem:
    return Problem(
        "key_not_followed",
        f"A record whose {' or '.join(sorted(names))} changes may get a second row: no id is known to be its own.",
        "set source.id to the path of its lasting id, and for a list source.parent too; or, for a row of each key, "
        "set source.onRemoved to keep",
        "note",
        where=("source", "key"),
    )


def _name_at(text: str) -> str:
    try:
        path = Search(text.strip()).path
    except ProblemError:
        return ""
    members = () if path.many else dropwhile(_OWN_MEMBERS.__contains__, path.pattern or ())
    name, *within = [*map(_name_of, members)] or [""]
    return name if {"", name}.issuperset(within) else ""  # As in `emails[0].value`.


def _name_of(member: str) -> str:
    return "".join(word.removesuffix("s") for word in map(str.lower, split_words(member)) if word not in _QUALIFIERS)
