"""Looks at the rows that a batch is about to write, where the ledger alone cannot say what to do."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from hookmap.api.outcome import DeliveryError, DeliveryFailure, Rejected
from hookmap.destinations.base import Probe, Row
from hookmap.model.problem import Problem
from hookmap.model.values import Value, is_blank, plain
from hookmap.pipeline.deliver.compiled_mapping import BoundMapping
from hookmap.pipeline.deliver.row_identity import RowIdentity, folded
from hookmap.pipeline.deliver.write.decide import WriteDecision
from hookmap.store.rows.ledger import RowState


def find_rows(bound: BoundMapping, batch: Iterable[WriteDecision]) -> dict[WriteDecision, DeliveryFailure]:
    """Tells each decision what was found. Gives the failures of those that cannot go on."""
    looking = {decision: probes for decision in batch if (probes := decision.probes())}
    failures: dict[WriteDecision, DeliveryFailure] = {}
    while looking:
        try:
            found = bound.adapter.find(bound.schema, [probes[0] for probes in looking.values()])
        except DeliveryError as error:
            return failures | dict.fromkeys(looking, error.failure)
        further = {}
        for (decision, (probe, *others)), candidates in zip(looking.items(), found, strict=True):
            rows = _free_for(probe, candidates, bound.key_field)
            if len(rows) > 1:
                failures[decision] = Rejected(_two_rows(bound, probe))
            elif rows and not (probe.record_id and decision.has_gone_with_another_key(rows[0])):
                decision.found(rows[0])
            elif probe.record_id:
                decision.lost()
                further[decision] = decision.probes()
            else:
                further[decision] = others
        looking = {decision: probes for decision, probes in further.items() if probes}
    return failures


def find_unrecorded_row(bound: BoundMapping, identity: RowIdentity, decision: WriteDecision) -> None:
    """Call after `find_rows`. Raises `DeliveryError`."""
    if (wanted := decision.unrecorded_row()) is None:
        return
    probe = Probe(decision.facts.row, field=bound.match_field, unconfirmed_since=decision.unconfirmed_since)

    def has_an_unnamed_row(value: Value) -> bool:
        (found,) = bound.adapter.find(bound.schema, [replace(probe, value=value)])
        holder = identity.row_of_value(folded(value))
        named = {decision.state.record_id, holder and identity.read(holder).record_id}
        return any(row.id not in named for row in found)

    own = (value for value in wanted.values if not wanted.is_sought_by_another(value))
    decision.may_leave_a_row = wanted.is_beyond_search or any(map(has_an_unnamed_row, own))


def _free_for(probe: Probe, rows: Sequence[Row], key_field: str | None) -> Sequence[Row]:
    """A row that `matchOn` finds is another record's if it has a key already."""
    if key_field and probe.field and probe.field != key_field:
        return [row for row in rows if is_blank(row.cells.get(key_field))]
    return rows


def _two_rows(bound: BoundMapping, probe: Probe) -> Problem:
    field = bound.schema.by_id(probe.field or "")
    return Problem(
        "duplicate_rows",
        "More than one row has this value, so there is no telling which to write to.",
        "merge or delete the extra rows, then replay",
        field=field.name if field else None,
        value=plain(probe.value),
    )


def rows_by_key(bound: BoundMapping, ledgers: Mapping[str, RowState]) -> dict[str, Row]:
    """The row that each ledger names, or else one with its key. One query answers for many keys, and not for ids."""

    def found(probes: list[Probe]) -> dict[str, Sequence[Row]]:
        answers = bound.adapter.find(bound.schema, probes) if probes else ()
        return {probe.key: rows for probe, rows in zip(probes, answers, strict=True)}

    with_key = found(list(filter(None, map(bound.key_probe, ledgers))))
    named = {key: row for key, rows in with_key.items() for row in rows if row.id == ledgers[key].record_id}
    by_id = found([Probe(key, one.record_id) for key, one in ledgers.items() if one.record_id and key not in named])
    return {key: rows[0] for answers in (with_key, by_id) for key, rows in answers.items() if rows} | named
