"""Follows the kinds of value from the source, through a chain, to the field, and refuses what can never work."""

from collections.abc import Sequence
from fractions import Fraction

from hookmap.engine.read.compile_context import CompileContext
from hookmap.engine.read.scope import Reader
from hookmap.engine.read.search import Search
from hookmap.mapping.steps import ResolvedStep
from hookmap.model.meaning import Meaning
from hookmap.model.problem import Problem
from hookmap.model.schema import FieldType
from hookmap.transforms.declare import Trait, Transform
from hookmap.transforms.number.operand_names import says_percent
from hookmap.transforms.parameters import looked_up_path
from hookmap.transforms.value_types import SCALAR, Kind, describe, item_kinds

_TIME = Kind.TEXT | Kind.DATE | Kind.INSTANT
_FIELD_TAKES: dict[FieldType, Kind] = {
    "text": SCALAR, "select": SCALAR, "multiSelect": SCALAR,
    "number": Kind.TEXT | Kind.NUMBER | Kind.MONEY, "money": Kind.TEXT | Kind.NUMBER | Kind.MONEY,
    "integer": Kind.TEXT | Kind.NUMBER, "link": Kind.TEXT | Kind.NUMBER,
    "boolean": Kind.TEXT | Kind.NUMBER | Kind.BOOLEAN, "date": _TIME, "datetime": _TIME,
    "person": Kind.TEXT | Kind.OBJECT, "people": Kind.TEXT | Kind.OBJECT, "attachment": Kind.TEXT | Kind.OBJECT,
}  # fmt: skip

_PICK_A_MEMBER = "name one of its members in the path or with each, or add toString for its JSON"

_SCALING_STEPS = ("multiply", "divide", "percentOf")
DIVIDES_MONEY = Problem(
    "money_divided",
    "The amount is already in major units, so this would make it 100 times too small.",
    "if this step is to turn cents into dollars, remove it. For a percentage, use percentOf, as in {percentOf: 2.9}",
)


def takes_hundredth(step: ResolvedStep) -> bool:
    return step.transform.scale(step.parameters) == Fraction(1, 100)


def follow(kinds: Kind, step: ResolvedStep, gives: Kind | None, number: int, context: CompileContext) -> Kind:
    """The kinds that leave a step. `gives` is what the prepared step knows better than its declaration."""
    transform = step.transform
    given = kinds if transform.whole_list else item_kinds(kinds)
    if not given & transform.takes:
        context.add(wrong_input(step, given).at(step=transform.name, step_number=number))
        return Kind.ANY
    if transform.whole_list:
        return gives or transform.gives(given, step.parameters)
    return (gives or transform.gives(given & transform.takes, step.parameters)) | (kinds & Kind.LIST)


def wrong_input(step: ResolvedStep, given: Kind) -> Problem:
    takes = step.transform.takes
    message = f"{step.transform.name} takes {describe(takes)}, and is given {describe(given)}."
    if takes & Kind.OBJECT and given == Kind.TEXT:
        return Problem("wrong_type", message, "if the text is JSON, put parseJson before this step")
    works_on_text = takes & Kind.TEXT and not takes & ~(Kind.TEXT | Kind.NUMBER)
    fix = "add toString before this step" if works_on_text else "read another path, or remove this step"
    return Problem("wrong_type", message, _PICK_A_MEMBER if given == Kind.OBJECT else fix)


def wrong_for_field(field_type: FieldType, given: Kind) -> Problem:
    message = f"A field of type {field_type} cannot take {describe(given)}."
    return Problem("wrong_type", message, _fix_for_field(field_type, given))


def check_field(kinds: Kind, steps: Sequence[Transform], field_type: FieldType, context: CompileContext) -> None:
    given = item_kinds(kinds)
    if not given & _FIELD_TAKES[field_type]:
        context.add(wrong_for_field(field_type, given))
        return
    telling = [(number, step) for number, step in enumerate(steps, 1) if Trait.TIDIES not in step.traits]
    if field_type in ("date", "datetime") and telling and Trait.REWORDS in telling[-1][1].traits:
        number, name = telling[-1][0], telling[-1][1].name
        context.under("steps", number - 1).refuse(
            "wrong_type",
            f"{name} gives text, and the field holds a {field_type}.",
            fix=f"remove {name}, or end the steps with {'toDate' if field_type == 'date' else 'toDateTime'}",
            step=name,
            step_number=number,
        )


def check_branches(reader: Reader, field_type: FieldType) -> None:
    """One case that can never fit would otherwise hide behind another that does."""
    for kinds, note in reader.branches if item_kinds(reader.kinds) & _FIELD_TAKES[field_type] else ():
        if not item_kinds(kinds) & _FIELD_TAKES[field_type]:
            note(wrong_for_field(field_type, item_kinds(kinds)))


def _fix_for_field(field_type: FieldType, given: Kind) -> str:
    if given == Kind.OBJECT:
        return _PICK_A_MEMBER
    if given == Kind.MONEY and field_type == "integer":
        return "say which number is meant: toMinorUnits for 4900, or toNumber and round for 49"
    if given == Kind.INSTANT and field_type in ("number", "integer"):
        return "use a date field, or add {formatDate: X} for seconds since 1970"
    if given == Kind.NUMBER and field_type in ("date", "datetime"):
        return "if the number is a timestamp, end the steps with toDateTime"
    return "read another path, change the steps, or use a field of another type"


def check_percentage_is_scaled(steps: Sequence[ResolvedStep], context: CompileContext, *, is_amount: bool) -> None:
    """An amount times Stripe's `percent_off` is a hundred times too much, unless another step scales it."""
    scaling = [(number, step) for number, step in enumerate(steps, 1) if step.transform.name in _SCALING_STEPS]
    if len(scaling) != 1 or scaling[0][1].transform.name != "multiply" or context.setting.record_names is None:
        return
    ((number, step),) = scaling
    path = factor_path(step)
    if not path or path.startswith("$event") or not (names := Search(path).path.pattern):
        return
    base = () if path.startswith("$") else context.setting.record_names
    meaning = context.setting.dialect.meaning(base + names)
    if meaning is Meaning.PERCENT or (is_amount and says_percent(path) and meaning is not Meaning.FRACTION):
        message = f"{path} counts in percent, so this gives a hundred times its share of the amount."
        fix = f"use {{percentOf: {{field: {path}}}}}"
        fix += "" if meaning is Meaning.PERCENT else "; or if it is a fraction, add the step {multiply: 1}"
        context.under("steps", number - 1).refuse("unit_needed", message, fix=fix)


def factor_path(step: ResolvedStep) -> str:
    """Of a `multiply` by a field as it was sent, and otherwise empty."""
    given = dict(step.parameters) if step.transform.name == "multiply" else {}
    nested = given["factor"] if isinstance(given.get("factor"), dict) else {}
    path = given.get("field") or nested.get("field") or nested.get("from")
    path = looked_up_path(nested["steps"]) if "steps" in nested else path
    return path.strip() if isinstance(path, str) else ""
