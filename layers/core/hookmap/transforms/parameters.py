"""Types and helpers that the parameters of several steps share."""

from decimal import Decimal
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, StrictStr, WithJsonSchema
from pydantic_core import PydanticCustomError

from hookmap.model.problem import ProblemError
from hookmap.model.values import ABSENT, Value
from hookmap.transforms.declare import NESTS, Context, OperandReader, Scope
from hookmap.transforms.limits import MAX_DIGITS
from hookmap.transforms.value_types import Kind


def _exact(value: Any) -> Decimal:
    if type(value) not in (int, Decimal):
        raise PydanticCustomError("number_type", "Input should be a number, written like 0.5 or 1000 with no quotes")
    number = Decimal(value)
    if not number.is_finite() or not -MAX_DIGITS <= number.adjusted() < MAX_DIGITS:
        raise PydanticCustomError(
            "number_size", "Input should have at most {digits} digits on each side of the point", {"digits": MAX_DIGITS}
        )
    return number


Number = Annotated[Decimal, BeforeValidator(_exact), WithJsonSchema({"type": "number"})]

NestedValue = Annotated[dict[str, Any], WithJsonSchema({NESTS: "value"})]
"""As written. `Context.nested` checks and compiles it."""
PathOrValue = Annotated[StrictStr | list[StrictStr] | dict[str, Any], WithJsonSchema({NESTS: "value", "x-path": True})]
Conditions = Annotated[
    list[Any],
    BeforeValidator(lambda given: [given] if isinstance(given, dict) else given),
    Field(min_length=1),
    WithJsonSchema({NESTS: "conditions"}),
]

NOT_GIVEN: Any = Field(default_factory=lambda: ABSENT)
"""The default of a parameter for which null is a value. The step gets `ABSENT`."""


def locale_for(value: Value, context: Context, scope: Scope) -> str | None:
    """The locale in which a step's input is formatted as a number."""
    if context.locale is None or type(value) is not str:
        return None
    return None if scope.machine_formatted() else context.locale


def operand_of(
    context: Context, parameter: str, given: dict[str, Any] | None, field: str | None, takes: Kind
) -> OperandReader:
    """For a step that takes its operand as `field: PATH`, or as a nested value."""
    if (given is None) == (field is None):
        raise one_operand_needed()
    if given is None:
        return context.operand(str(field))
    if given.keys() == {"field"} and isinstance(given["field"], str):
        return context.operand(given["field"])
    return context.nested.operand(given, parameter, takes)


def one_operand_needed() -> ProblemError:
    return ProblemError(
        "invalid_parameter",
        "The step needs exactly one operand.",
        fix="write {field: PATH} after the step's name, or a value such as {from: PATH, default: 0}",
    )


def looked_up_path(steps: Any) -> str | None:
    """What the last of these steps, as written, reads in another item or record. Its name may tell the unit."""
    last = steps[-1] if isinstance(steps, list | tuple) and steps and isinstance(steps[-1], dict) else {}
    for step, parameter in (("lookupField", "path"), ("lookup", "take")):
        if isinstance(given := last.get(step), dict) and isinstance(given.get(parameter), str):
            return str(given[parameter])
    return None
