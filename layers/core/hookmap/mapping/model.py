"""The model of a mapping file. Shorthands are expanded as they are read, so the engine sees one form."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel
from pydantic_core import PydanticCustomError

from hookmap.model.jsontext import dumps
from hookmap.model.schema import FieldType

Operator = Literal[
    "equals", "notEquals", "contains", "notContains", "startsWith", "endsWith", "matches",
    "greaterThan", "greaterOrEqual", "lessThan", "lessOrEqual", "in", "notIn", "isEmpty", "isNotEmpty",
]  # fmt: skip

Texts = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given, json_schema_input_type=str | list[str]),
]
StepCall = str | dict[str, Any]
"""`name`, `{name: firstParameter}` or `{name: {parameter: value}}`, as written. `mapping.steps` resolves it."""


def step_names(calls: Iterable[StepCall]) -> list[str]:
    return [call if isinstance(call, str) else next(iter(call), "") for call in calls]


def refusal(reason: str, fix: str) -> PydanticCustomError:
    """For a validator to raise, where it knows the fix."""
    return PydanticCustomError("refusal", "{reason}", {"fix": fix, "reason": reason})


class Settings(BaseModel):
    """Keys are camelCase in a file, and a misspelt one is refused."""

    # A table or an option may well be called 2025.
    model_config = ConfigDict(extra="forbid", frozen=True, alias_generator=to_camel, coerce_numbers_to_str=True)

    def has(self, name: str) -> bool:
        """Whether the file sets this key, be it to null."""
        return name in self.model_fields_set


class Condition(Settings):
    """A test of one value, or a group of conditions under `any` or `all`."""

    field: str = Field("", description="The path of the value to test.")
    op: Operator | None = Field(None, description="How to compare.")
    value: Any = Field(
        None,
        description="What to compare with: a list for in and notIn, nothing for isEmpty. "
        "A map is a nested value, such as {field: PATH}.",
    )
    steps: tuple[StepCall, ...] = Field((), description="Steps that the value goes through first.")
    any_: tuple["Condition", ...] = Field((), alias="any", description="Conditions of which one has to hold.")
    all_: tuple["Condition", ...] = Field((), alias="all", description="Conditions that all have to hold.")

    @model_validator(mode="after")
    def _is_a_test_or_a_group(self) -> Self:
        if not (self.has("any_") or self.has("all_")):
            if missing := "field" if not self.has("field") else "op" if self.op is None else None:
                raise PydanticCustomError("missing_key", "{key} is missing", {"key": missing})
        elif len(self.model_fields_set) > 1:
            raise refusal("`any` and `all` stand alone in a condition", "move the other keys into an item of their own")
        elif not self.members:
            raise refusal("The group has no condition", "list one or more under it, or remove it")
        return self

    @property
    def members(self) -> tuple["Condition", ...]:
        """Empty unless it is a group."""
        return self.any_ or self.all_

    def summary(self) -> str:
        """One line, as in `amount greaterThan 0`."""
        if self.members:
            return f"{'any' if self.any_ else 'all'} of ({'; '.join(each.summary() for each in self.members)})"
        steps = ", ".join(step_names(self.steps))
        tested = f"{self.field}, after {steps}," if steps else self.field
        return f"{tested} {self.op}" + (f" {dumps(self.value).decode()}" if self.has("value") else "")

    def as_value(self) -> dict[str, Any]:
        """A value that reads all the paths that the condition reads."""
        if self.members or isinstance(self.value, dict):
            return {"cases": [{"when": [self], "value": True}]}
        return {"from": self.field, "steps": self.steps}


class PersonEntry(Settings):
    id: str = Field(description="What is written for this person.")
    email: str | None = Field(None, description="Tried first, ignoring case.")
    username: str | None = Field(None, description="Tried second, exactly.")
    name: str | None = Field(None, description="Tried last, if only one person has it.")


class Origin(Settings):
    """Where a value comes from: exactly one of `from`, `value`, `template` and `cases`."""

    from_: Texts = Field((), alias="from", description="A path, or several: the first with a value wins.")
    value: Any = Field(None, description="A constant.")
    template: str | None = Field(None, description='Text with paths in braces: "{first} {last}".')
    cases: tuple["Case", ...] = Field((), description="The first case whose conditions hold gives the value.")
    steps: tuple[StepCall, ...] = Field((), description="Run in order, each on the last one's result.")

    @model_validator(mode="before")
    @classmethod
    def _a_bare_path_is_from(cls, given: Any) -> Any:
        if isinstance(given, str | list):
            return {"from": given}
        if not isinstance(given, dict | Origin):
            raise refusal("This is not a path", "write a path, or {value: ...} for a constant")
        return given


class ValueSpec(Origin):
    """A value: a field, a case's result, an operand, the body of `each`, or a condition's right side."""

    default: Any = Field(None, description="Stands in for an absent, null or blank value.")


class Case(ValueSpec):
    when: tuple[Condition, ...] = Field((), description="Conditions that all have to hold. Left out, the case holds.")


Origin.model_rebuild()
ValueSpec.model_rebuild()


class FieldMapping(ValueSpec):
    required: bool = Field(False, description="A record with no value here fails.")
    on_null: Literal["clear", "keep"] = Field("clear", description="What null does to the destination's value.")
    write: Literal["always", "onCreate", "ifEmpty"] = Field("always", description="When the value is written.")
    create_options: bool = Field(False, description="Add an unknown option to the select, instead of failing.")
    type: FieldType | None = Field(None, description="The field's type, where no schema gives it.")
    options: tuple[str, ...] = Field((), description="A select's options, where no schema gives them.")
    people: tuple[PersonEntry, ...] = Field((), description="Who can be matched, where no schema says.")


class SourceSection(Settings):
    connection: str = Field(description="Its name in connections.yaml.")
    events: Texts = Field((), description="Event types; * matches anything. Left out, every event.")
    delete_on: Texts = Field((), description="Event types that remove the record, and those expanded from it.")
    record: str | None = Field(None, description="The record's path. One that matches many makes a record of each.")
    key: Origin | None = Field(None, description="What tells records apart. Each source has a default.")
    id: str | None = Field(None, description="The path of the record's lasting id, so that its row follows a new key.")
    parent: str | None = Field(None, description="The path of the id of what holds the list of records, from `$.`.")
    on_removed: Literal["delete", "keep"] | None = Field(
        None, description="What becomes of a row whose item has left its parent's list."
    )

    @property
    def named_events(self) -> list[str]:
        """Those of `events` that are no pattern."""
        return [event for event in self.events if not set(event) & set("*?[")]


class DestinationSection(Settings):
    """The keys that every app takes. The app's own are in `model_extra`, and its adapter checks them."""

    model_config = ConfigDict(extra="allow")

    connection: str = Field(description="Its name in connections.yaml.")
    key: str | None = Field(None, description="The field that holds the source's key.")
    match_on: str | None = Field(None, description="A mapped field by which to find a row that hookmap did not make.")
    mode: Literal["upsert", "create", "update"] = Field("upsert", description="Whether rows are made, changed or both.")
    required: Texts = Field((), description="Fields that a record cannot do without.")
    notes: str | None = Field(None, description="A text field that says who could not be matched.")


class MappingFile(Settings):
    name: str = Field(description="By default, the file's name.")
    description: str | None = Field(None, description="What the mapping is for.")
    source: SourceSection = Field(description="Which events, and which part of each is a record.")
    destination: DestinationSection = Field(description="Where the records go.")
    filters: tuple[Condition, ...] = Field((), description="Conditions that all have to hold.")
    on_filtered: Literal["keep", "update", "delete"] = Field(
        "keep", description="What happens to a row whose record no longer passes the filters."
    )
    fields: dict[str, FieldMapping] = Field(
        description="For each field of the destination, where its value comes from."
    )

    @property
    def has_own_key(self) -> bool:
        """It says what makes a row, so several of the source's objects may share one."""
        return self.source.key is not None or (self.destination.match_on is not None and self.destination.key is None)
