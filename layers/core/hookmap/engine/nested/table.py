"""A list in the body that `lookup` searches. It is indexed once, however many values are looked up in it."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from hookmap.engine.read.location import COMPUTED, Location
from hookmap.engine.read.operands import item_locator
from hookmap.engine.read.scope import Read, Reader, RecordScope
from hookmap.engine.read.search import require_whole
from hookmap.engine.read.taken import take_from
from hookmap.engine.read.work_limit import charge
from hookmap.model.problem import ProblemError
from hookmap.model.values import Value, is_blank
from hookmap.transforms.declare import NO_ENTRY
from hookmap.transforms.value_types import items_of, shown


class _Index:
    def __init__(self, lists: Sequence[Location]) -> None:
        self.lists = lists
        """Held so that their ids, under which this is cached, stay theirs."""
        self.rows: dict[str, list[Location]] = defaultdict(list)
        self.found: dict[str, list[Value]] = {}
        self.taken_by: dict[str, RecordScope] = {}


class Table:
    def __init__(
        self, path: str, rows: Reader, by: Read, take: Read, keys_of: Callable[[Value], Sequence[str]]
    ) -> None:
        self._path, self._reader, self._by, self._take, self._keys_of = path, rows, by, take, keys_of
        self._own_locations = item_locator(path, rows)

    def find(self, keys: Sequence[str], scope: RecordScope) -> Value:
        index = self._index(scope)
        key = next((key for key in keys if key in index.rows), None)
        if key is None:
            return NO_ENTRY
        if is_new := key not in index.found:
            children = [scope.untraced_child(row) for row in index.rows[key]]
            first, *others = map(self._take, children)
            index.taken_by[key] = children[0]
            index.found[key] = [first, *[other for other in others if other != first][:1]]
        if len(index.found[key]) > 1:
            raise ProblemError(
                "many_values",
                f"Several items of {self._path} have {shown(key)}, and they differ.",
                fix="give `by` a member that tells them apart, or narrow `in` with a filter in its path",
            )
        child = index.taken_by[key]
        locations = child.amount_locations()[:1] or [Location(None, (COMPUTED,), ())]
        take_from(scope, self, locations, child.source.effects, child.source.in_percent)
        return index.found[key][0] if is_new else charge(index.found[key][0], scope)

    def _index(self, scope: RecordScope) -> _Index:
        own = self._own_locations(scope)
        lists = scope.remembered(self, lambda: self._reader.locations(scope)) if own is None else own
        name = (self, id(lists[0].value) if lists else None, len(lists))
        if name not in scope.memo:
            if own is None:
                self._reader.read(scope)  # Fails where the source has cut the list.
            require_whole(lists, scope.dialect)
            index = _Index(lists)
            for row in (row for each in lists for row in each.items()):
                values = items_of(self._by(scope.untraced_child(row)))
                for key in {key for value in values if not is_blank(value) for key in self._keys_of(value)}:
                    index.rows[key].append(row)
            scope.memo[name] = index
        found: _Index = scope.memo[name]
        return found
