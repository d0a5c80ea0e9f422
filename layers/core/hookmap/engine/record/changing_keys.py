"""Tells a key that is an object's own name, and may change, from one that names a group, a state or an event."""

from hookmap.engine.read.search import Search
from hookmap.mapping.model import SourceSection
from hookmap.model.names import split_words
from hookmap.model.problem import ProblemError

NAMED_OBJECTS = frozenset({
    "account", "client", "collection", "company", "contact", "customer", "lead", "member", "organization", "person",
    "product", "profile", "project", "repository", "subscriber", "team", "user",
})  # fmt: skip
"""An order's or a charge's email is its buyer's, and a row under that key stands for the buyer."""
_NAMES = frozenset({"domain", "email", "handle", "login", "name", "phone", "sku", "slug", "title", "username"})
_QUALIFIERS = frozenset({"address", "full", "mobile", "number", "primary", "user"})
_OWN_MEMBERS = frozenset({"attributes", "metadata", "properties"})
_SPELLING_STEPS = frozenset({"lowercase", "slugify", "toPhone", "toString", "trim", "uppercase"})


def is_own_name(source: SourceSection) -> bool:
    if source.key is None or source.parent or source.on_removed == "keep":
        return False
    steps = (name for call in source.key.steps for name in ([call] if isinstance(call, str) else call))
    return _SPELLING_STEPS.issuperset(steps) and any(map(_names_its_object, source.key.from_))


def _names_its_object(path: str) -> bool:
    try:
        *holders, last = Search(path.strip()).members or [""]
    except ProblemError:
        return False
    words = [word for word in map(str.lower, split_words(last)) if word not in _QUALIFIERS]
    return _OWN_MEMBERS.issuperset(holders) and len(words) == 1 and words[0] in _NAMES
