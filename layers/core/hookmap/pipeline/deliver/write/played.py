"""A row's ledger with a new event played among its entries. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from hookmap.model.record import Rule
from hookmap.pipeline.deliver.order import ordering
from hookmap.pipeline.deliver.order.contest import Contests
from hookmap.pipeline.deliver.order.ordering import Cell
from hookmap.pipeline.deliver.write import strays
from hookmap.pipeline.deliver.write.facts import RecordFacts
from hookmap.store.rows.ledger import Entry


@dataclass(frozen=True)
class Played:
    entry: Entry
    known: Sequence[Entry]
    """As they were stored."""
    ordered: Sequence[Entry]
    is_barred: bool = False
    """It is a test event, and the row is live mode's."""
    is_overtaken: bool = False
    """By a deletion."""
    ends_a_life: bool = False
    turns_the_row: bool = False
    """It changes the row by moving others of its moment past a deletion, wherever it comes itself."""

    @cached_property
    def living(self) -> Sequence[Entry]:
        return ordering.since_deletion(self.ordered)

    @cached_property
    def contests_before(self) -> Contests:
        return ordering.contests_of(self.known)

    @cached_property
    def contests(self) -> Contests:
        return ordering.contests_of(self.living)

    @cached_property
    def before(self) -> dict[str, Cell]:
        return ordering.cells_of(self.known, self.contests_before)

    @cached_property
    def after(self) -> dict[str, Cell]:
        return ordering.cells_of(self.living, self.contests)

    @cached_property
    def is_repeat(self) -> bool:
        return any(one.token == self.entry.token for one in self.known)

    @cached_property
    def should_exist(self) -> bool:
        return any(one.creates for one in self.living)

    @cached_property
    def existed(self) -> bool:
        return any(one.creates for one in ordering.since_deletion(self.known))

    @property
    def takes_over(self) -> bool:
        """From test mode."""
        return not self.entry.test_mode and any(one.test_mode and one.creates for one in self.known)


def played(
    stored: Sequence[Entry],
    entry: Entry,
    added: Sequence[Entry],
    facts: RecordFacts,
    *,
    is_final: bool,
    was_tried: bool,
) -> Played:
    """`added` come along with the entry. It `was_tried` if an earlier write of it may have landed."""
    known = stored
    for one in added:
        known = ordering.with_event(known, one, corrects=False)
    if is_barred := ordering.is_shut_out(stored, entry):
        result = Played(entry, stored, known, is_barred)
    else:
        may_differ = facts.replay or facts.reads_other_events or _fills_in(stored, entry)
        was_sent = is_final and any(one.token == entry.token and one.creates for one in stored)
        corrects = may_differ and not (was_sent and facts.is_correction)
        result = Played(entry, stored, ordering.with_event(known, entry, corrects=corrects, mapped=facts.mapped_anew))
    living = result.living
    # A deletion may be in the ledger already, under another token, with the row still to be removed.
    same_deletion = entry.deletes and living[0].event_id == entry.event_id
    # Leaving one list, however long ago, can make it count that the record has since left its last one.
    frees = entry.deletes and bool(known) and living[0].token != ordering.since_deletion(known)[0].token
    counts = same_deletion or frees or any(one.token == entry.token for one in living)
    # What comes along with it enters the ledger, and so has to reach the row.
    brings_a_change = bool(added) and result.should_exist and result.before != result.after
    joins_a_deletion = not is_barred and living[0].deletes and ordering.at_one_moment(living[0], entry)
    reorders = joins_a_deletion and _others_tied(ordering.since_deletion(known), entry) != _others_tied(living, entry)
    differs = reorders and (result.existed != result.should_exist or (result.existed and result.before != result.after))
    may_have_differed = joins_a_deletion and was_tried and strays.may_have_had_another_order(entry, result.ordered)
    turns_the_row = differs or may_have_differed
    return replace(
        result,
        is_overtaken=not (counts or brings_a_change or turns_the_row),
        ends_a_life=(same_deletion or frees or reorders) and not is_barred,
        turns_the_row=turns_the_row,
    )


def _others_tied(living: Sequence[Entry], entry: Entry) -> set[str]:
    return {one.token for one in living if ordering.at_one_moment(one, entry) and not one.deletes} - {entry.token}


def _fills_in(known: Sequence[Entry], entry: Entry) -> bool:
    """Whether this try resolved a reference that an earlier one skipped without leaving a run to be woken."""
    earlier = (one.rules.items() for one in known if one.token == entry.token)
    skipped = (field for rules in earlier for field, rule in rules if rule is Rule.CLEAR_OWN)
    return any(field in entry.cells and field not in entry.rules for field in skipped)
