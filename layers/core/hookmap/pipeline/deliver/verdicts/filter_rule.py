"""Whether a mapping's filters, and the settings behind what they read, are still those that judged a run."""

from collections.abc import Iterator
from functools import cached_property

from hookmap.model.problem import ProblemError
from hookmap.pipeline.deliver.compiled_mapping import LiveMapping
from hookmap.pipeline.deliver.live_mappings import MappingSet
from hookmap.store.runs import Verdict
from hookmap.store.serialize import digest
from hookmap.store.store import Store

_MOST_VERSIONS = 20


class FilterRule:
    def __init__(self, store: Store, mapping: LiveMapping, mappings: MappingSet) -> None:
        self._store = store
        self._mapping = mapping
        self._mappings = mappings
        self.references = [one for one in mapping.bare.references if one.where[:1] == ("filters",)]

    @cached_property
    def verdict(self) -> Verdict:
        """For a run that it judges now."""
        others = [(one.id, _settings_of(one, "source")) for one in self._looked_up()]
        return Verdict(self._mapping.version, digest(_filters_of(self._mapping), others))

    def gave(self, verdict: Verdict | None) -> bool:
        """An edit that has been undone counts too, as other members were kept meanwhile."""
        if verdict is None or verdict.rule != self.verdict.rule:
            return False
        mapping, between = self._mapping, range(verdict.version + 1, self._mapping.version)
        versions = (self._mappings.version(mapping.name, number) for number in between)
        try:
            return len(between) <= _MOST_VERSIONS and all(_filters_of(one) == _filters_of(mapping) for one in versions)
        except ProblemError:
            return False

    def is_older_than(self, time: float) -> bool:
        mappings, edits = [self._mapping, *self._looked_up()], self._mappings.catalog.connection_edits
        versions = (self._store.versions.get(one.id, one.version) for one in mappings)
        edited = (edit["at"] + 1 for one in mappings for edit in edits.get(one.model.source.connection, ()))
        return all(one and one.pushed < time for one in versions) and all(at <= time for at in edited)

    def _looked_up(self) -> Iterator[LiveMapping]:
        return self._mappings.readable(sorted({one.mapping for one in self.references} & self._mappings.stored.keys()))


def _filters_of(mapping: LiveMapping) -> object:
    return _settings_of(mapping, "source", "filters", "on_filtered")


def _settings_of(mapping: LiveMapping, *sections: str) -> object:
    model = mapping.model
    written = model.model_dump(mode="json", include=set(sections), exclude_defaults=True)
    return written, mapping.connections[model.source.connection]
