"""Splits a body that holds several events."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from hookmap.model.gaps import is_gap
from hookmap.sources.kit.content_types import JsonLines
from hookmap.sources.kit.members import member
from hookmap.sources.layout import Item

PARENT = "_parent"
"""The member of an item that gives the object which held its list."""

_EACH = re.compile(r"(\$|(\$\.)?[\w-]+(\.[\w-]+)*)\[\*\]((\.[\w-]+)+\[\*\])*(\.[\w-]+)*")

_Route = tuple[tuple[str, ...], ...]
"""The names that lead to each list in turn, and then from the last list's item to the event."""


def check_each(path: str) -> None:
    if not _EACH.fullmatch(path):
        raise ValueError(f"each takes names and [*], such as events[*] or $[*], which {path!r} is not.")


def split(body: Any, paths: Sequence[str], *, with_parents: bool = True) -> list[Item]:
    """An empty list gives no event. What has none of the lists is an event itself, so that nothing is dropped."""
    routes = [
        tuple(tuple(filter(None, names.split("."))) for names in path.removeprefix("$").split("[*]")) for path in paths
    ]
    roots = (
        [Item(line, place=(index,)) for index, line in enumerate(body)] if isinstance(body, JsonLines) else [Item(body)]
    )
    return [
        Item(
            {**item.body, PARENT: parent} if with_parents and parent and type(item.body) is dict else item.body,
            item.list_name,
            item.place,
            position,
        )
        for position, (item, parent) in enumerate(pair for root in roots for pair in _items(root, routes, {}))
        if not (item.in_batch and is_gap(item.body))
    ]


def _items(item: Item, routes: Sequence[_Route], parent: dict[str, Any]) -> Iterator[tuple[Item, dict[str, Any]]]:
    lists: dict[tuple[str, ...], list[_Route]] = {}
    for route in routes:
        if len(route) > 1 and isinstance(member(item.body, *route[0]), list):
            lists.setdefault(route[0], []).append(route[1:])
    if not lists:
        inner = (member(item.body, *route[0]) for route in routes if len(route) == 1)
        body = next((one for one in inner if one is not None), item.body)
        yield item._replace(body=body), parent
    for names, below in lists.items():
        holder = parent
        if names:
            # Without the lists, or each of n items would carry all n. A form has them again, as events[0][id].
            rest = member(item.body, *names[:-1]).items()
            holder = {name: value for name, value in rest if (*names[:-1], name.partition("[")[0]) not in lists}
            holder |= {PARENT: parent} if parent else {}
        for index, child in enumerate(member(item.body, *names)):
            yield from _items(Item(child, names[-1] if names else "", (*item.place, *names, index)), below, holder)
