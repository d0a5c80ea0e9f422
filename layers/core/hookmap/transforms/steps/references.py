"""References

These follow a source's id to a record of another mapping. An id is text, an integer, or an object with an `id`. In the
examples, the mapping `customers` has written `cus_1`, whose source data is `{"company": {"name": "Acme"}}`, to the row
`rec1`.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from decimal import Decimal
from typing import Annotated, Literal, TypeVar

from pydantic import Field, StrictBool

from hookmap.model.problem import Problem, ProblemError
from hookmap.model.references import SourceData, Unavailable
from hookmap.model.values import ABSENT, Value, is_blank
from hookmap.transforms.declare import Context, Example, Scope, Step, Trait, transform
from hookmap.transforms.text.to_text import as_text
from hookmap.transforms.value_types import Kind, items_of, shown, wrong_type

_IDS = Kind.TEXT | Kind.NUMBER | Kind.OBJECT | Kind.LIST
Found = TypeVar("Found")
MappingName = Annotated[str, Field(min_length=1, description="The name of the mapping whose records the ids name.")]
OnMissing = Annotated[
    Literal["fail", "skip"],
    Field(description="For an unknown id: wait for its event and then fail, or go on with a warning until it lands."),
]


def _keys(value: Value) -> list[str]:
    keys = []
    for item in items_of(value):
        key = item.get("id", item) if isinstance(item, dict) else item
        if is_blank(key):
            continue
        if type(key) not in (str, int, Decimal):
            raise wrong_type(key, "an id", "Point `from` at the other record's id.")
        keys.append(as_text(key))
    return keys


def _follow(
    keys: list[str], find: Callable[[str, str], Found | Unavailable | None], mapping: str, on_missing: str, scope: Scope
) -> Iterator[Found]:
    for key in keys:
        found = find(mapping, key)
        for doubt in _doubts(mapping, key, found) if isinstance(found, SourceData) else ():
            scope.report(doubt)
        if found is not None and not isinstance(found, Unavailable):
            yield found
            continue
        problem = unresolved_reference(mapping, key, found)
        if problem.level == "error" and on_missing == "fail":
            raise ProblemError.of(problem)
        scope.report(replace(problem, level="warning") if problem.level == "error" else problem)


def _doubts(mapping: str, key: str, found: SourceData) -> Iterator[Problem]:
    record = f"The record {shown(key)} of {mapping}"
    if found.is_deleted:
        message = f"{record} has been deleted, so the filter tested its last values."
        yield Problem("last_values", message, level="note", value=key)
    if found.is_newer:
        message = f"{record} has changed since this event, and was read as it is now."
        yield Problem("newer_reference", message, "check the cell", "warning", value=key)
    if found.is_older:
        message = f"{record} was read as it was last known: the source could not say what it held at the event's time."
        fix = "check the cell, and the token; subscribe to the changes of what is looked up"
        yield Problem("older_reference", message, fix, "warning", value=key)
    if found.tied_events:
        message = (
            f"{record} had {' and '.join(found.tied_events)} at the same time, which disagree on what is looked up. "
            "Nothing else tells their order, so the one that arrived last counts."
        )
        yield Problem("ordered_by_arrival", message, "compare the cell with the source", "warning", value=key)


def unresolved_reference(mapping: str, key: str, why: Unavailable | None) -> Problem:
    if why is None:
        message = f"The mapping {mapping} has no record with the key {shown(key)}."
        return Problem("missing_reference", message, f"send or backfill that record through {mapping}", value=key)
    if why.was_there:
        message = f"The record {shown(key)} of {mapping} was deleted after this event, and its values are gone."
        return Problem("deleted_reference", message, "check the cell, and fill it in by hand", "warning", value=key)
    if why.held_back_by is None:
        message = f"The record {shown(key)} of {mapping} has been deleted."
        return Problem("deleted_reference", message, level="note", value=key)
    message = f"The record {shown(key)} of {mapping} has no row: it was held back by {why.held_back_by}."
    fix = f"set onMissing: skip; or let it through in {mapping} and replay its run"
    return Problem("filtered_reference", message, fix, value=key)


@transform(
    "foreignKey",
    takes=_IDS,
    gives=lambda kinds, parameters: Kind.LIST if parameters.multiple else Kind.TEXT,
    whole_list=True,
    traits=Trait.LINKS_ROWS,
    examples=[
        Example("cus_1", {"mapping": "customers"}, gives="rec1"),
        Example({"id": "cus_1"}, {"mapping": "customers", "multiple": True}, gives=["rec1"]),
        Example("cus_2", {"mapping": "customers"}, fails="missing_reference"),
        Example("cus_2", {"mapping": "customers", "onMissing": "skip"}, gives=ABSENT, warns="missing_reference"),
        Example(
            ["cus_2", "cus_1"],
            {"mapping": "customers", "multiple": True, "onMissing": "skip"},
            gives=["rec1"],
            warns="missing_reference",
        ),
    ],
)
def foreign_key(
    *,
    mapping: MappingName,
    multiple: Annotated[StrictBool, Field(description="Give a list of every row, and not the first alone.")] = False,
    on_missing: OnMissing = "fail",
) -> Step:
    """Turn source ids into the ids of the rows that another mapping wrote for them.

    No id at all clears the field. A skipped id is filled in when its record lands, and a deleted record is left out.
    Meanwhile, a link that hookmap made for an earlier id is cleared.
    """

    def apply(value: Value, scope: Scope) -> Value:
        keys = _keys(value)
        if not keys:
            return [] if multiple else None
        rows = _follow(keys, scope.references.row_id, mapping, on_missing, scope)
        return (list(dict.fromkeys(rows)) or ABSENT) if multiple else next(rows, ABSENT)

    return apply


@transform(
    "lookupField",
    takes=_IDS,
    gives=Kind.ANY,
    whole_list=True,
    traits=Trait.PICKS_FROM_REFERENCE,
    examples=[
        Example("cus_1", {"mapping": "customers", "path": "company.name"}, gives="Acme"),
        Example(["cus_1"], {"mapping": "customers", "path": "company.name"}, gives=["Acme"]),
        Example("cus_1", {"mapping": "customers", "path": "phone"}, gives=ABSENT),
        Example("cus_2", {"mapping": "customers", "path": "company.name"}, fails="missing_reference"),
    ],
)
def lookup_field(
    context: Context,
    *,
    mapping: MappingName,
    path: Annotated[str, Field(description="What to read in that record, as its source sent it.")],
    on_missing: OnMissing = "fail",
) -> Step:
    """Read a value from the source data of another mapping's record. A list of ids gives a list."""
    read = context.reference_reader(path)

    def apply(value: Value, scope: Scope) -> Value:
        keys = _keys(value)
        records = list(_follow(keys, scope.references.source_data, mapping, on_missing, scope))
        found = [item for record in records if (item := read(record, scope)) is not ABSENT]
        if keys and not found:
            scope.note("emptied", holds=len(records) == len(keys))
            return ABSENT
        return found if isinstance(value, list) else next(iter(found), None)

    return apply
