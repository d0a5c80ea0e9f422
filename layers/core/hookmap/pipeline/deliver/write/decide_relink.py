"""Decides what a relink writes: only the links that have changed, and only to a row that is there. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass

from hookmap.destinations.base import Change, Probe
from hookmap.model.problem import Problem
from hookmap.pipeline.deliver.units import Done
from hookmap.pipeline.deliver.write.decide import WriteDecision
from hookmap.pipeline.deliver.write.played import Played
from hookmap.store.rows.ledger import Entry

_NO_ROW = Problem("no_row", "There is no row to link.", level="note")


@dataclass(eq=False)
class RelinkDecision(WriteDecision):
    """Its own `entry` marks the write, and does not join the ledger."""

    relinked: Sequence[Entry] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        self._may_have_landed = False

    def _play(self) -> Played:
        return Played(self.entry, self.state.entries, self.relinked)

    def probes(self) -> list[Probe]:
        return super().probes() if self.state.record_id else []

    def unrecorded_row(self) -> None:
        return None

    def decide(self) -> Change | Done:
        if not self.state.record_id:
            return self._done("stale", (_NO_ROW,))
        cells = {field: self._played.after.get(field) for field in self._changed_fields() if self._allowed(field)}
        return self._change(cells) if cells else self._done("delivered")

    def warnings(self) -> tuple[Problem, ...]:
        return ()
