"""Lookups and defaults"""

from decimal import Decimal
from functools import partial, reduce
from operator import or_
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, WithJsonSchema

from hookmap.model.problem import ProblemError
from hookmap.model.values import ABSENT, Money, Value, is_blank
from hookmap.transforms.declare import NO_ENTRY, Context, Example, Prepared, Scope, Step, Trait, transform
from hookmap.transforms.limits import composed
from hookmap.transforms.number.decimal_math import tidy
from hookmap.transforms.parameters import NOT_GIVEN, PathOrValue
from hookmap.transforms.text.to_text import as_text, trimmed
from hookmap.transforms.value_types import SCALAR, Kind, kind_of, shown

_KEYS_SHOWN = 12
_OPTIONS = [{"id": "r", "text": "Red"}, {"id": "b", "text": "Blue"}]
_SIZES = {"S": "Small", "L": "Large"}


def _text_keys(mapping: Any) -> Any:
    if not isinstance(mapping, dict):
        return mapping
    entries: dict[str, Any] = {}
    for key, entry in mapping.items():
        if not isinstance(key, str | int | Decimal):
            raise ValueError("a key should be text, a number, true or false")
        try:
            text = composed(as_text(key))
        except ProblemError as error:
            raise ValueError(error.problem.message) from None
        if text in entries:
            raise ValueError(f'the key "{text}" is listed twice')
        entries[text] = entry
    return entries


def _looked_up_kinds(kinds: Kind, parameters: Any) -> Kind:
    if parameters.mapping is None:
        return Kind.ANY
    kept = kinds if parameters.on_missing == "keep" else Kind(0)
    return reduce(or_, map(kind_of, [*parameters.mapping.values(), parameters.default]), kept) or Kind.ANY


@transform(
    "lookup",
    takes=SCALAR,
    gives=_looked_up_kinds,
    traits=Trait.GIVES_CONSTANTS | Trait.UNITLESS | Trait.KEEPS_DIGITS | Trait.TAKES_FROM_LIST,
    examples=[
        Example("S", {"mapping": _SIZES}, gives="Small"),
        Example(1, {"mapping": {"1": "Urgent"}}, gives="Urgent"),
        Example("XL", {"mapping": _SIZES}, fails="no_lookup_entry"),
        Example("XL", {"mapping": _SIZES, "default": "Other"}, gives="Other"),
        Example("XL", {"mapping": _SIZES, "onMissing": "keep"}, gives="XL"),
        Example(Money(Decimal("49.00"), "USD", 2), {"mapping": {"49": "Pro"}}, gives="Pro"),
        Example("b", {"in": "options", "by": "id", "take": "text"}, record={"options": _OPTIONS}, gives="Blue"),
    ],
)
def lookup(
    context: Context,
    *,
    mapping: Annotated[
        dict[str, Any] | None, BeforeValidator(_text_keys), Field(description="Each input, and what it becomes.")
    ] = None,
    default: Annotated[Any, Field(description="What any other input becomes. Null clears the field.")] = NOT_GIVEN,
    on_missing: Annotated[
        Literal["fail", "keep"], Field(description="With no entry and no default: fail, or keep the input.")
    ] = "fail",
    in_: Annotated[str | None, Field(description="In place of `mapping`: the path of a list in the event.")] = None,
    by: Annotated[PathOrValue | None, Field(description="With `in`: what an item is found by.")] = None,
    take: Annotated[PathOrValue | None, Field(description="With `in`: what it gives. By default, the item.")] = None,
) -> Prepared:
    """Swap a value for its entry in a table, or in a list of the event. Keys compare as text, and case matters.

    Money finds its text (`$49.00`), or else its amount in major units.
    """
    if default is not ABSENT and on_missing == "keep":
        raise ProblemError("invalid_parameter", "`default` and `onMissing: keep` exclude each other.", fix="remove one")
    if (mapping is None) == (in_ is None) or (in_ is None) != (by is None) or (in_ is None and take is not None):
        raise ProblemError(
            "invalid_parameter",
            "The step needs either `mapping`, or `in` with `by`.",
            fix="write {lookup: {mapping: {S: Small}}}, or {lookup: {in: options, by: id, take: text}}",
        )

    missing = partial(_without_entry, default, on_missing)
    if mapping is None:
        find, kinds = context.nested.table(
            str(in_), by, "@" if take is None else take, lambda value: _lookup_keys(value, context.locale)
        )

        def in_the_event(value: Value, scope: Scope) -> Value:
            if (found := find(_lookup_keys(value, context.locale), scope)) is not NO_ENTRY:
                return found
            if default is not ABSENT:
                _note_constant(scope)
            return missing(value, str(in_), "check `in` and `by`, or add ")

        kinds |= context.incoming if on_missing == "keep" else kind_of(default)
        return Prepared(in_the_event, kinds, without=Trait.GIVES_CONSTANTS | Trait.UNITLESS | Trait.KEEPS_DIGITS)
    table = mapping
    keys = ", ".join(list(table)[:_KEYS_SHOWN]) + (", …" if len(table) > _KEYS_SHOWN else "")

    def apply(value: Value, scope: Scope) -> Value:
        if type(value) is str and value in table:
            return table[value]
        for key in _lookup_keys(value, context.locale):
            if key in table:
                return table[key]
        return missing(value, f"the lookup, which has: {keys or 'none'}", "add an entry, ")

    if on_missing == "keep":
        return Prepared(_keeping(apply), without=Trait.UNITLESS | Trait.TAKES_FROM_LIST)
    return Prepared(apply, without=Trait.KEEPS_DIGITS | Trait.TAKES_FROM_LIST)


def _without_entry(default: Value, on_missing: str, value: Value, searched: str, fix: str) -> Value:
    if default is not ABSENT:
        return default
    if on_missing == "keep":
        return value
    message = f"{shown(value)} has no entry in {searched}."
    raise ProblemError("no_lookup_entry", message, fix=f"{fix}a `default`, or `onMissing: keep`")


def _keeping(look_up: Step) -> Step:
    """An input that is kept has the unit that it came with, which an entry has not."""

    def apply(value: Value, scope: Scope) -> Value:
        if (result := look_up(value, scope)) is not value:
            _note_constant(scope)
        return result

    return apply


def _note_constant(scope: Scope) -> None:
    for effect in ("unit_given", "rescaled", "may_be_converted"):
        scope.note(effect)


def _lookup_keys(value: Value, locale: str | None) -> list[str]:
    text = composed(as_text(value, locale))
    if isinstance(value, Money):
        return [text, text.replace("\u00a0", " "), *_lookup_keys(value.amount, locale)]
    return [text, as_text(tidy(value))] if isinstance(value, Decimal) else [text]


@transform(
    "defaultIfEmpty",
    takes=Kind.ANY,
    gives=lambda kinds, parameters: kinds | kind_of(parameters.value),
    whole_list=True,
    sees_empty=True,
    traits=Trait.KEEPS_UNIT | Trait.TIDIES | Trait.GIVES_CONSTANTS,
    examples=[
        Example(ABSENT, {"value": "None given"}, gives="None given"),
        Example(None, {"value": "None given"}, gives="None given"),
        Example("  ", {"value": "None given"}, gives="None given"),
        Example([], {"value": ["Other"]}, gives=["Other"]),
        Example(0, {"value": 1}, gives=0),
        Example(False, {"value": True}, gives=False),
    ],
)
def default_if_empty(*, value: Annotated[Any, Field(description="What to give in its place.")]) -> Step:
    """Fill in for absent, null, blank text or an empty list. `0` and `false` are values."""
    return lambda given, scope: value if is_blank(given) else given


@transform(
    "nullIf",
    takes=SCALAR,
    gives=lambda kinds, parameters: kinds,
    traits=Trait.KEEPS_UNIT | Trait.TIDIES,
    examples=[
        Example("N/A", {"values": ["N/A", "-"]}, gives=None),
        Example("12", {"values": ["N/A", "-"]}, gives="12"),
        Example(Decimal("0.00"), {"values": [0]}, gives=None),
    ],
)
def null_if(
    context: Context,
    *,
    values: Annotated[
        list[Any],
        BeforeValidator(lambda given: given if isinstance(given, list) else [given]),
        WithJsonSchema({"anyOf": [{"type": "array"}, {"type": "string"}, {"type": "number"}]}),
        Field(description="What the source sends for no value."),
    ],
) -> Step:
    """Give null for these values. They compare as the keys of `lookup` do, but spaces at the ends do not count."""
    if any(not isinstance(each, str | int | Decimal) for each in values):
        message = "Each value has to be text, a number, true or false."
        raise ProblemError("invalid_parameter", message, fix='write them as in {nullIf: [N/A, "-"]}')
    nulls = {trimmed(key) for each in values for key in _lookup_keys(each, None)}
    return lambda value, scope: value if nulls.isdisjoint(map(trimmed, _lookup_keys(value, context.locale))) else None
