"""Cuts a source record down to what some paths read. Pure."""

from collections.abc import Collection, Iterable
from functools import lru_cache

from hookmap.engine.read.paths import reference_reader
from hookmap.model.problem import ProblemError
from hookmap.model.references import SourceData
from hookmap.model.values import Value
from hookmap.paths import compile_path

Routes = Collection[tuple[str, ...]]
_reader = lru_cache(1024)(reference_reader)


def trimmed(source: SourceData, paths: Collection[str]) -> Value:
    """A path may need more than it names, such as what says that a list is cut. So what it reads is compared."""
    routes = [route for path in paths for route in _routes(path)]
    for beside in (False, True):
        kept = along(source.data, routes, beside=beside)
        if readings(SourceData(kept, source.location, source.dialect), paths) == readings(source, paths):
            return kept
    return source.data


def _routes(path: str) -> Iterable[tuple[str, ...]]:
    """Member names, with list positions left out. No names stand for everything."""
    compiled = compile_path(path)
    return [compiled.pattern or (), *compiled.tested]


def along(value: Value, routes: Routes, *, beside: bool = False) -> Value:
    """With `beside`, the plain values next to those on the routes stay too. A currency always does."""
    if () in routes:
        return value
    if type(value) is list:
        return [along(item, routes, beside=beside) for item in value]
    if type(value) is not dict:
        return value if routes else None
    kept = {}
    for name, member in value.items():
        if below := [route[1:] for route in routes if route[0] == name]:
            kept[name] = along(member, below, beside=beside)
        elif routes and type(member) not in (dict, list) and (beside or "currency" in name.lower()):
            kept[name] = member
    return kept


def readings(source: SourceData, paths: Iterable[str]) -> list[object]:
    def reading(path: str) -> object:
        try:
            return _reader(path)(source, None)
        except ProblemError as error:
            return (error.problem.code,)

    return [reading(path) for path in paths]
