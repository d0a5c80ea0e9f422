"""The keys that each item of a list has had, such as a variant's SKUs: by the item's id, the newest first. Pure.

No key is in the history of two items.
"""

from collections.abc import Collection, Mapping

MOST_KEYS = 5
ItemKeys = dict[str, tuple[str, ...]]


def with_list(
    known: ItemKeys, listed: Mapping[str, str], keys: Collection[str], present: Collection[str], *, is_newest: bool
) -> ItemKeys:
    """`keys` are all of one event's, and `listed` those of its items that are followed, by id.

    Items whose key is not `present` are forgotten.
    """
    known = {item: own for item, own in known.items() if own}  # An erasure takes keys out.
    history = _with_newest(known, listed, keys) if is_newest else _with_older(known, listed, present)
    return {item: own[:MOST_KEYS] for item, own in history.items() if own[0] in present}


def former_keys(history: ItemKeys) -> set[str]:
    return {key for keys in history.values() for key in keys[1:]}


def passed_on(known: ItemKeys, listed: Mapping[str, str]) -> tuple[str, ...]:
    """The keys whose rows part from an item that is still listed, as a key has gone from one item to another."""
    had = {item: own[0] for item, own in known.items() if own}
    holders = {key: item for item, key in had.items()}
    passed = ((item, holders[key]) for item, key in listed.items() if holders.get(key, item) != item)
    return tuple(dict.fromkeys(had[item] for pair in passed for item in pair if item in had and item in listed))


def _with_newest(known: ItemKeys, listed: Mapping[str, str], keys: Collection[str]) -> ItemKeys:
    """An item that takes over another's key takes that row as it is, and so brings none along."""
    holders, taken = {own[0]: item for item, own in known.items()}, set(listed.values())
    unchanged = {item: own[0] for item, own in known.items() if own[0] not in taken}

    def history(item: str, key: str) -> tuple[str, ...]:
        formers = known.get(item, ()) if holders.get(key, item) == item else ()
        return key, *(former for former in formers if former not in keys and former != key)

    return {item: history(item, key) for item, key in (unchanged | dict(listed)).items()}


def _with_older(known: ItemKeys, listed: Mapping[str, str], present: Collection[str]) -> ItemKeys:
    taken = {key for own in known.values() for key in own}
    free = ((item, key) for item, key in listed.items() if key not in taken and not (item in known and key in present))
    return known | {item: (*known.get(item, ()), key) for item, key in free}
