"""Which filters judged a run, and whether the settings behind what they read are still the same."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cache, cached_property
from itertools import pairwise, starmap

from hookmap.engine.record.carried_members import Route
from hookmap.model.problem import ProblemError
from hookmap.pipeline.deliver.compiled_mapping import LiveMapping
from hookmap.pipeline.deliver.live_mappings import MappingSet
from hookmap.store.runs import Verdict
from hookmap.store.serialize import digest
from hookmap.store.store import Store

_MOST_VERSIONS = 20
_READ_NO_EVENT = frozenset({"catchUp", "publicUrl", "rateLimit"})


class FilterRule:
    def __init__(self, store: Store, mapping: LiveMapping, mappings: MappingSet) -> None:
        self._store = store
        self._mapping = mapping
        self._mappings = mappings
        self.references = [one for one in mapping.bare.references if one.is_in_a_filter]
        self._versions_since = cache(self._read_versions_since)
        self._each_filter_of = cache(_each_filter_of)

    @cached_property
    def verdict(self) -> Verdict:
        """For a run that it judges now."""
        others = [(one.id, _settings_of(one, "source")) for one in self._looked_up()]
        return Verdict(self._mapping.version, digest(_filters_of(self._mapping), others))

    def gave(self, verdict: Verdict | None) -> bool:
        """An edit that has been undone counts too, as other members were kept meanwhile."""
        versions = self._since(verdict)
        return bool(versions) and all(_filters_of(one) == _filters_of(self._mapping) for one in versions)

    def filters_behind(self, verdict: Verdict | None) -> list[LiveMapping]:
        """Each as a mapping with only that filter. Empty where they would no longer read the same records."""
        return [one for first in self._since(verdict)[:1] for one in self._each_filter_of(first)]

    def has_kept(self, members: Collection[Route], event_type: str, since: Verdict | None) -> bool:
        """Whether the filters have tested these all along, so that they have been carried over."""
        versions = self._since(since)
        return bool(versions) and all(one.bare.filter_reads(event_type).issuperset(members) for one in versions)

    def _since(self, verdict: Verdict | None) -> list[LiveMapping]:
        return self._versions_since(verdict.version, verdict.rule) if verdict else []

    def _read_versions_since(self, version: int, rule: str) -> list[LiveMapping]:
        """From that one to this. Empty where more than the filters and the fields may differ."""
        mapping, between = self._mapping, range(version + 1, self._mapping.version)
        if len(between) > _MOST_VERSIONS:
            return []
        try:
            first = mapping if rule == self.verdict.rule else self._mappings.version(mapping.name, version)
            versions = [first, *(self._mappings.version(mapping.name, number) for number in between), mapping]
        except ProblemError:
            return []
        is_its_rule = FilterRule(self._store, first, self._mappings).verdict.rule == rule
        return versions if is_its_rule and all(starmap(_reads_alike, pairwise(versions))) else []

    def is_older_than(self, time: float) -> bool:
        mappings, edits = [self._mapping, *self._looked_up()], self._mappings.catalog.connection_edits
        versions = (self._store.versions.get(one.id, one.version) for one in mappings)
        edited = (edit["at"] + 1 for one in mappings for edit in edits.get(one.model.source.connection, ()))
        return all(one and one.pushed < time for one in versions) and all(at <= time for at in edited)

    def _looked_up(self) -> Iterator[LiveMapping]:
        return self._mappings.readable(sorted({one.mapping for one in self.references} & self._mappings.stored.keys()))


def _each_filter_of(mapping: LiveMapping) -> list[LiveMapping]:
    models = (mapping.model.model_copy(update={"filters": (one,), "fields": {}}) for one in mapping.model.filters)
    return [replace(mapping, model=model) for model in models]


def _reads_alike(before: LiveMapping, after: LiveMapping) -> bool:
    """It may take more types, unless one of those may have changed a member that is carried over."""
    was, source = before.model.source, after.model.source
    if was.events and set(was.events) < set(source.events) and not after.bare.carries_members:
        before = replace(
            before, model=before.model.model_copy(update={"source": was.model_copy(update={"events": source.events})})
        )
    return _settings_of(before, "source", "on_filtered") == _settings_of(after, "source", "on_filtered")


def _filters_of(mapping: LiveMapping) -> object:
    return _settings_of(mapping, "source", "filters", "on_filtered")


def _settings_of(mapping: LiveMapping, *sections: str) -> object:
    model = mapping.model
    written = model.model_dump(mode="json", include=set(sections), exclude_defaults=True)
    connection = mapping.connections[model.source.connection]
    return written, {name: value for name, value in connection.items() if name not in _READ_NO_EVENT}
