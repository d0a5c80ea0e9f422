"""A value's place in a body, and what that place says of its currency and format."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import lru_cache

from msgspec import Struct

from hookmap.model.event import Dialect
from hookmap.model.meaning import MACHINE_NUMBERS, Meaning
from hookmap.model.problem import ProblemError
from hookmap.model.values import ABSENT, Value
from hookmap.transforms.declare import Effect
from hookmap.transforms.number.currency import check_same_currency, currencies_of, mark_fits
from hookmap.transforms.number.operand_names import (
    currency_in_name,
    words_of,
)
from hookmap.transforms.number.parse import mark_of

COMPUTED, COMPUTED_IN_MACHINE_FORMAT = "\0computed", "\0computed in machine format"
"""They stand in `Location.names` for a value that is not in the body."""
CURRENCY_NAMES = ("currency", "currency_code", "currencyCode")


class Location(Struct):
    """A value as it is in the body, and its place there."""

    value: Value
    names: tuple[str, ...]
    """From the body's root, without list positions."""
    parents: tuple[Value, ...]
    """Outermost first."""

    @property
    def is_computed(self) -> bool:
        """Steps made the value, or what holds it, so the source's units do not apply to it."""
        return bool(self.names) and self.names[0] in (COMPUTED, COMPUTED_IN_MACHINE_FORMAT)

    @property
    def is_as_sent(self) -> bool:
        """Steps may have made what holds it, as `parseJson` does, but have not changed the value itself."""
        holder = self.parents[-1] if self.parents else None
        return not self.is_computed or (type(holder) is dict and holder.get(self.names[-1]) is self.value)

    def items(self) -> list["Location"]:
        """Of a list. Any other value is its own only item."""
        if type(self.value) is not list:
            return [self]
        parents = (*self.parents, self.value)
        return [Location(item, self.names, parents) for item in self.value]

    def nearby(self, names: Iterable[str]) -> Value:
        for container in (self.value, *reversed(self.parents)):
            if type(container) is dict:
                for name in names:
                    if container.get(name) is not None:
                        return container[name]
        return ABSENT

    def currency(self, *, only_its_own: bool = False, by_name: bool = True) -> Value:
        """The nearest. Whatever `currency` is beside them, `fee_amount` is in `fee_currency` and `fee_usd` in USD."""
        holders = (parent for parent in reversed(self.parents) if type(parent) is dict)
        shared = () if only_its_own else CURRENCY_NAMES
        if type(self.value) is dict and (code := Location(self.value, (), ()).nearby(shared)) is not ABSENT:
            return code
        is_amount = type(self.value) is not dict
        for holder, name in zip(holders, reversed(self.names), strict=False):
            for member in own_currency_names(name):
                if code := holder.get(member):
                    return code
            # `totals_usd` holds dollars, but `cad_files` need not.
            if by_name and (code := currency_in_name(name)) and (is_amount or words_of(name)[-1] == code.lower()):
                return code
            for member in shared:
                if code := holder.get(member):
                    return code
            is_amount = False
        return ABSENT

    def is_percent_off(self, dialect: Dialect) -> bool:
        return dialect.meaning(self.names) is Meaning.PERCENT_OR_AMOUNT and self.nearby(["value_type"]) == "percentage"

    def mark(self) -> str | None:
        """The known symbol or code that the value is written with."""
        mark = mark_of(self.value)
        return mark if mark and currencies_of(mark) else None


@lru_cache(maxsize=1024)
def own_currency_names(name: str) -> tuple[str, ...]:
    if name.endswith("Amount"):
        return (f"{name.removesuffix('Amount')}Currency",)
    return tuple(dict.fromkeys((f"{name}_currency", f"{name.removesuffix('_amount')}_currency")))


def check_still_in(code: str, locations: Sequence[Location], effects: frozenset[Effect]) -> None:
    code = code.strip().upper()
    for location in locations:
        if (mark := location.mark()) and not mark_fits(mark, code, None):
            check_same_currency(mark, code)
        if "exchanged" in effects or ("may_be_converted" in effects and _names_another_currency(location)):
            raise ProblemError(
                "currency_mismatch",
                f"The amount was in {code}, and nothing names its currency after the rate applied to it.",
                fix="name that currency in a money step, as in {money: {currency: CODE, unit: major}}",
            )


def _names_another_currency(location: Location) -> bool:
    """`amount_jpy` times 0.0062 may be yen still, or the euros that stand beside it."""
    return str(location.currency()).strip().upper() != str(location.currency(by_name=False)).strip().upper()


def are_machine_formatted(locations: Sequence[Location], dialect: Dialect) -> bool:
    return all(
        type(location.value) in (int, Decimal)
        or dialect.meaning(location.names) in MACHINE_NUMBERS
        or location.names[:1] == (COMPUTED_IN_MACHINE_FORMAT,)
        for location in locations
    )


def agreed_currency(locations: Sequence[Location]) -> Value:
    """Steps may have combined several values, or picked one from deep in an object, so all candidates must agree."""
    found = [location.currency() for location in locations]
    pending = [location.value for location in locations]
    while pending:
        value = pending.pop()
        if type(value) is dict:
            found += [value[name] for name in CURRENCY_NAMES if value.get(name) is not None]
            pending += value.values()
        elif type(value) is list:
            pending += value
    distinct = {str(each).casefold(): each for each in found if each is not ABSENT}
    if len(distinct) > 1:
        raise ProblemError(
            "many_values",
            "The values that this comes from do not share one currency.",
            fix="name the currency in the step, or point from at the values themselves and combine them afterwards",
        )
    return next(iter(distinct.values()), ABSENT)
