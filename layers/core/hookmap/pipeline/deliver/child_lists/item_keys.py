"""The keys that each item of a list has had, such as a variant's SKUs: by the item's id, the newest first. Pure.

No key is in the history of two items.
"""

from collections.abc import Collection, Mapping

MOST_KEYS = 5
ItemKeys = dict[str, tuple[str, ...]]


def with_list(known: ItemKeys, listed: Mapping[str, str], present: Collection[str], *, is_newest: bool) -> ItemKeys:
    """`listed` are the keys of one event's items, by id. Items whose key is not `present` are forgotten."""
    history = _with_newest(known, listed) if is_newest else _with_older(known, listed)
    return {item: keys[:MOST_KEYS] for item, keys in history.items() if keys[0] in present}


def former_keys(history: ItemKeys) -> set[str]:
    return {key for keys in history.values() for key in keys[1:]}


def _with_newest(known: ItemKeys, listed: Mapping[str, str]) -> ItemKeys:
    """An item that takes over another's key takes that row as it is, and so brings none along."""
    holders, taken = {keys[0]: item for item, keys in known.items()}, set(listed.values())

    def formers(item: str) -> tuple[str, ...]:
        return tuple(key for key in known.get(item, ()) if key not in taken)

    unlisted = {item: formers(item) for item, keys in known.items() if keys[0] not in taken}
    return unlisted | {
        item: (key, *(formers(item) if holders.get(key, item) == item else ())) for item, key in listed.items()
    }


def _with_older(known: ItemKeys, listed: Mapping[str, str]) -> ItemKeys:
    taken = {key for keys in known.values() for key in keys}
    return known | {item: (*known.get(item, ()), key) for item, key in listed.items() if key not in taken}
