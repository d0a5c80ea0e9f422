"""Items and aggregates

These work on a list as a whole, and a single value counts as a list of one. Within `each`, `where`, `failIf` and
`by`, paths read the item, `"@"` is the item itself, and `$.` still reads the body.
See [nested values](values.md#nested-values).
"""

from collections.abc import Callable, Hashable
from datetime import date
from decimal import Decimal
from typing import Annotated, Any

from pydantic import Field, StrictBool

from hookmap.model.problem import ProblemError
from hookmap.model.values import ABSENT, Money, Value, is_blank
from hookmap.transforms.declare import Context, Example, Operand, Prepared, Scope, Step, Trait, none_of_them, transform
from hookmap.transforms.limits import composed
from hookmap.transforms.number.currency import check_one_currency
from hookmap.transforms.ordering import comparable
from hookmap.transforms.parameters import Conditions, PathOrValue
from hookmap.transforms.value_types import Kind, describe, item_kinds, items_of

_ORDERED = Kind.TEXT | Kind.NUMBER | Kind.MONEY | Kind.DATE | Kind.INSTANT
_PICKS = Trait.KEEPS_ITEMS | Trait.KEEPS_UNIT
_LINES = [{"sku": "A1", "price": "9.50", "quantity": 2}, {"sku": "B2", "price": "12.00", "quantity": 1}]


def _usd(amount: str) -> Money:
    return Money(Decimal(amount), "USD", 2)


def _as_list(value: Value) -> list[Value]:
    return value if type(value) is list else [] if is_blank(value) else [value]


def _same_items(kinds: Kind, parameters: Any) -> Kind:
    return kinds | Kind.LIST


def _one_item(kinds: Kind, parameters: Any) -> Kind:
    return Kind.ANY if kinds == Kind.ANY else item_kinds(kinds)


def _keep(items: list[Value], positions: list[int], scope: Scope) -> list[Value]:
    scope.keep_items(items, positions)
    return [items[position] for position in positions]


@transform(
    "each",
    takes=Kind.ANY,
    gives=Kind.LIST,
    whole_list=True,
    traits=Trait.LISTS_ITEMS | Trait.KEEPS_PERCENT | Trait.SAME_CURRENCY,
    examples=[
        Example(_LINES, {"value": "sku"}, gives=["A1", "B2"]),
        Example(_LINES, {"value": {"from": "price", "steps": [{"multiply": {"field": "quantity"}}]}}, gives=[19, 12]),
        Example(_LINES, {"value": {"template": "{quantity} x {sku}"}}, gives=["2 x A1", "1 x B2"]),
        Example([{"price": None}], {"value": {"from": "price", "steps": [{"multiply": 2}]}}, fails="missing_operand"),
    ],
)
def each(context: Context, *, value: Annotated[PathOrValue, Field(description="What each item gives.")]) -> Prepared:
    """Work out a value for each item, and give the list of them. An item that gives absent is left out.

    Arithmetic on an item that has no value fails unless there is a `default`, so that a total is never short.
    """
    read, kinds = context.nested.per_item(value, "value", is_result=True)

    def apply(given: Value, scope: Scope) -> list[Value]:
        return [result.value for result in read(_as_list(given), scope) if result.value is not ABSENT]

    return Prepared(apply, kinds | Kind.LIST)


@transform(
    "where",
    takes=Kind.ANY,
    gives=_same_items,
    whole_list=True,
    traits=Trait.LISTS_ITEMS | _PICKS,
    examples=[
        Example(_LINES, {"conditions": [{"field": "quantity", "op": "greaterThan", "value": 1}]}, gives=_LINES[:1]),
        Example([3, 0, 5], {"conditions": [{"field": "@", "op": "notEquals", "value": 0}]}, gives=[3, 5]),
    ],
)
def where(
    context: Context, *, conditions: Annotated[Conditions, Field(description="What an item has to meet.")]
) -> Step:
    """Keep the items for which all the [conditions](values.md#filters) hold."""
    passing = context.nested.conditions(conditions, "conditions")

    def apply(value: Value, scope: Scope) -> list[Value]:
        items = _as_list(value)
        return _keep(items, passing(items, scope), scope)

    return apply


@transform(
    "failIf",
    takes=Kind.ANY,
    gives=lambda kinds, parameters: kinds,
    whole_list=True,
    traits=_PICKS | Trait.TIDIES,
    examples=[
        Example(_LINES, {"when": [{"field": "sku", "op": "isEmpty"}], "message": "No SKU."}, gives=_LINES),
        Example(-5, {"when": [{"field": "@", "op": "lessThan", "value": 0}], "message": "Below 0."}, fails="fail_if"),
    ],
)
def fail_if(
    context: Context,
    *,
    when: Annotated[Conditions, Field(description="What no item may meet.")],
    message: Annotated[str, Field(min_length=1, description="Why the record fails.")],
) -> Step:
    """Fail the record with a message of your own, if all the [conditions](values.md#filters) hold for any item.

    Otherwise the value goes on as it is. Absent, null and `[]` have no item, so use `required` against those.
    """
    meeting = context.nested.conditions(when, "when")

    def apply(value: Value, scope: Scope) -> Value:
        items = _as_list(value)
        if not (positions := meeting(items, scope)):
            return value
        raise ProblemError(
            "fail_if",
            f"Item {positions[0] + 1}: {message}" if 0 < len(positions) < len(items) else message,
            fix="correct the record at its source, or have the mapping handle this case and replay",
        )

    return apply


@transform(
    "sort",
    takes=Kind.ANY,
    gives=_same_items,
    whole_list=True,
    traits=Trait.LISTS_ITEMS | _PICKS | Trait.TOTALS,
    examples=[
        Example(_LINES, {"by": "price", "descending": True}, gives=_LINES[::-1]),
        Example(["10", None, "9"], gives=["9", "10", None]),
        Example(["beta", "Gamma", "Alpha"], gives=["Alpha", "beta", "Gamma"]),
    ],
)
def sort(
    context: Context,
    *,
    by: Annotated[PathOrValue | None, Field(description="What to sort by. By default, the item itself.")] = None,
    descending: Annotated[StrictBool, Field(description="Put the greatest first.")] = False,
) -> Step:
    """Put the items in order: by number if all are numbers, by time if all are times, else as text in any case.

    Items that tie keep their order, and those with no value come last.
    """
    read = context.nested.per_item("@" if by is None else by, "by").read

    def apply(value: Value, scope: Scope) -> list[Value]:
        items = _as_list(value)
        operands = {at: operand for at, operand in enumerate(read(items, scope)) if not is_blank(operand.value)}
        keys = dict(zip(operands, _sort_keys(list(operands.values()), context), strict=True))
        blanks = [at for at in range(len(items)) if at not in keys]
        return _keep(items, sorted(keys, key=keys.__getitem__, reverse=descending) + blanks, scope)

    return apply


def _sort_keys(operands: list[Operand], context: Context) -> list[Any]:
    if (found := comparable(operands, context)) is not None:
        return [key for key, _ in found]
    values = [operand.value for operand in operands]
    if all(type(value) is str for value in values):
        return [composed(value).casefold() for value in values]
    if all(type(value) is bool for value in values):
        return values
    raise ProblemError(
        "wrong_type",
        "The items are not all numbers, all times or all text, so they have no order.",
        fix="give sort a `by` that names one member, with steps such as nullIf or toString if it is mixed",
    )


@transform(
    "unique",
    takes=Kind.ANY,
    gives=_same_items,
    whole_list=True,
    traits=Trait.LISTS_ITEMS | Trait.KEEPS_UNIT,
    examples=[
        Example(["red", "Red", "red", None], gives=["red", "Red"]),
        Example([[1, 2], [2, Decimal("1.0")]], gives=[1, 2]),
    ],
)
def unique() -> Step:
    """Drop repeats, nulls and blanks, keeping the first of each. Lists within the list are flattened."""

    def apply(value: Value, scope: Scope) -> list[Value]:
        items = _flattened(value, scope)
        firsts = {_identity(item): at for at, item in reversed(list(enumerate(items))) if not is_blank(item)}
        return _keep(items, sorted(firsts.values()), scope)

    return apply


def _flattened(value: Value, scope: Scope) -> list[Value]:
    """A flat list keeps its nulls, and so the positions of its items."""
    items = _as_list(value)
    if not any(type(item) is list for item in items):
        return items
    scope.lose_items()
    return items_of(items)


def _identity(value: Value) -> Hashable:
    if type(value) is dict:
        return frozenset((name, _identity(member)) for name, member in value.items())
    if type(value) is list:
        return tuple(map(_identity, value))
    return composed(value) if type(value) is str else (type(value) is bool, value)


@transform(
    "count",
    takes=Kind.ANY,
    gives=Kind.NUMBER,
    whole_list=True,
    traits=Trait.UNITLESS | Trait.TOTALS,
    examples=[Example(["red", "green"], gives=2), Example([], gives=0)],
)
def count() -> Step:
    """Count the items."""

    def apply(value: Value, scope: Scope) -> int:
        items = _as_list(value)
        scope.keep_items(items, [])
        return len(items)

    return apply


def _item_at(position: int) -> Step:
    def apply(value: Value, scope: Scope) -> Value:
        if not (items := _as_list(value)):
            return none_of_them(scope)
        scope.keep_items(items, [position], single=True)
        return items[position]

    return apply


@transform(
    "first",
    takes=Kind.ANY,
    gives=_one_item,
    whole_list=True,
    traits=_PICKS,
    examples=[Example(["red", "green"], gives="red"), Example([], gives=ABSENT)],
)
def first() -> Step:
    """Take the first item."""
    return _item_at(0)


@transform(
    "last",
    takes=Kind.ANY,
    gives=_one_item,
    whole_list=True,
    traits=_PICKS | Trait.TOTALS,
    examples=[Example(["red", "green"], gives="green"), Example([], gives=ABSENT)],
)
def last() -> Step:
    """Take the last item."""
    return _item_at(-1)


def _extreme_kinds(kinds: Kind, parameters: Any) -> Kind:
    items = item_kinds(kinds)
    return (items & _ORDERED & ~Kind.TEXT) | (Kind.NUMBER | Kind.DATE | Kind.INSTANT if items & Kind.TEXT else Kind(0))


def _extreme(choose: Callable[..., int], context: Context) -> Step:
    fix = "pick a number or a date from each item with each, drop other text with nullIf, or use sort and first"
    if not context.incoming & _ORDERED:
        raise ProblemError("wrong_type", f"Each item is {describe(context.incoming)}, which has no order.", fix=fix)

    def apply(value: Value, scope: Scope) -> Value:
        items = _flattened(value, scope)
        if not (positions := [at for at, item in enumerate(items) if not is_blank(item)]):
            return none_of_them(scope)
        by_machine = context.locale is None or scope.machine_formatted()
        found = comparable([Operand(items[at], by_machine) for at in positions], context)
        if found is None:
            raise ProblemError("wrong_type", "The items are not all numbers, or all times.", fix=fix)
        best = choose(range(len(found)), key=lambda at: found[at][0])
        if not isinstance(found[best][1], Money | date):
            check_one_currency(scope.currencies())
        scope.keep_items(items, [positions[best]], single=True)
        return found[best][1]

    return apply


@transform(
    "min",
    takes=_ORDERED | Kind.LIST,
    gives=_extreme_kinds,
    whole_list=True,
    traits=Trait.KEEPS_UNIT | Trait.TOTALS,
    examples=[
        Example(["10", "9.5", None], gives=Decimal("9.5")),
        Example(["2025-03-14", "2024-12-31"], gives=date(2024, 12, 31)),
        Example([], gives=ABSENT),
    ],
)
def min_(context: Context) -> Step:
    """Take the least number or the earliest time, leaving out nulls and blanks."""
    return _extreme(min, context)


@transform(
    "max",
    takes=_ORDERED | Kind.LIST,
    gives=_extreme_kinds,
    whole_list=True,
    traits=Trait.KEEPS_UNIT | Trait.TOTALS,
    examples=[
        Example([_usd("9.00"), _usd("49.00")], gives=_usd("49.00")),
        Example([_usd("9.00"), Money(Decimal(900), "JPY", 0)], fails="currency_mismatch"),
        Example([], gives=ABSENT),
    ],
)
def max_(context: Context) -> Step:
    """Take the greatest number or the latest time, leaving out nulls and blanks."""
    return _extreme(max, context)
