"""From a step as written in a file to its declaration and its checked parameters."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel, ValidationError

from hookmap.mapping.model import StepCall
from hookmap.model.problem import InvalidMappingError, Problem
from hookmap.model.wording import nearest
from hookmap.transforms.declare import TRANSFORMS, Trait, Transform

_VALUE_KEYS = frozenset({"from", "value", "template", "cases", "steps", "default"})
_BOUNDS = {
    "max": "For the greater of the value and 0, write {atLeast: 0}",
    "min": "For the lesser of the value and 100, write {atMost: 100}",
}


@dataclass(frozen=True, slots=True)
class ResolvedStep:
    transform: Transform
    parameters: BaseModel
    traits: Trait
    is_short: bool
    """The file gives the first parameter without its name."""

    def has(self, trait: Trait) -> bool:
        """Any one of them, if given several."""
        return bool(trait & self.traits)


def step_names(calls: Iterable[StepCall]) -> Iterator[str]:
    return (name for call in calls for name in ([call] if isinstance(call, str) else call))


def any_step_has(trait: Trait, calls: Iterable[StepCall]) -> bool:
    """For steps that have not been checked yet."""
    names = step_names(calls)
    return any(name in TRANSFORMS and trait in TRANSFORMS[name].traits for name in names)


def resolve_step(call: StepCall) -> ResolvedStep:
    """Raises `InvalidMappingError`. Each problem's `where` goes on from the step's own place in the file."""
    name, given = _name_and_argument(call)
    if name not in TRANSFORMS:
        close = nearest(name, TRANSFORMS)
        fix = f"did you mean {close}?" if close else f"use one of: {', '.join(sorted(TRANSFORMS))}"
        raise InvalidMappingError([Problem("unknown_step", f'There is no step "{name}".', fix, step=name, where=())])

    transform = TRANSFORMS[name]
    meanings = {field.alias or own: field.description for own, field in transform.parameters.model_fields.items()}
    names = list(meanings)
    if given is not None and not names:
        if given != {}:
            problem = Problem("invalid_parameter", f"{name} takes no parameters.", f"write just {name}")
            if name in _BOUNDS:
                problem = replace(problem, fix=f"write just {name} for a list. {_BOUNDS[name]}")
            raise InvalidMappingError([problem.at(step=name, where=())])
        given = None
    is_short = given is not None and (not isinstance(given, dict) or _is_nested_argument(given, transform))
    named = {names[0]: given} if is_short else given or {}
    try:
        return ResolvedStep(transform, transform.parameters.model_validate(named), transform.traits, is_short)
    except ValidationError as error:
        raise InvalidMappingError(_parameter_problems(name, meanings, named, error)) from None


def _is_nested_argument(given: dict[str, Any], transform: Transform) -> bool:
    """A map names parameters, except where it is plainly the nested value or condition that the first one takes."""
    if transform.first_parameter_nests is None:
        return False
    fields = transform.parameters.model_fields
    if transform.takes_nested_argument:
        return transform.first_parameter_nests == "value" or given.keys() != fields.keys()
    value_keys = _VALUE_KEYS | ({"field"} - fields.keys())
    return not value_keys.isdisjoint(given) and next(iter(fields)) not in given


def _name_and_argument(call: StepCall) -> tuple[str, Any]:
    if isinstance(call, str):
        return call, None
    if len(call) != 1:
        message = f"A step has one name, and this has {', '.join(call) or 'none'}."
        fix = "give each step its own list item, with its parameters under its name: {truncate: {length: 80}}"
        raise InvalidMappingError([Problem("invalid_step", message, fix, where=())])
    return next(iter(call.items()))


def _parameter_problems(
    step: str, meanings: dict[str, str | None], named: dict[str, Any], error: ValidationError
) -> list[Problem]:
    names = list(meanings)
    unknown = [str(name) for name in named if name not in names]
    meant = {name: nearest(name, names) for name in unknown}
    if unknown and len(unknown) == len(named) and not any(meant.values()):
        # Most likely `lookup: {S: Small}`, where the map was meant as the first parameter's value.
        message = f'{step} has no parameter "{unknown[0]}".'
        fix = f"a map after a step names its parameters ({', '.join(names)}): {{{step}: {{{names[0]}: ...}}}}"
        return [Problem("unknown_parameter", message, fix, step=step, where=(step, unknown[0]))]

    # By parameter, since a union fails once for each of its members.
    problems: dict[str, Problem] = {}
    for detail in error.errors():
        name = str(detail["loc"][0])
        if detail["type"] == "missing" and name in meant.values():
            continue
        if name in meant:
            fix = f"did you mean {meant[name]}?" if meant[name] else f"use one of: {', '.join(names)}"
            problem = Problem("unknown_parameter", f'{step} has no parameter "{name}".', fix)
        elif name not in named:
            argument = "..." if TRANSFORMS[step].takes_nested_argument else f"{{{name}: ...}}"
            problem = Problem("invalid_parameter", f"{step} needs {name}.", f"write {{{step}: {argument}}}")
        elif step == "each":
            fix = 'write a path, or a value with its steps: {each: {from: "@", steps: [...]}}'
            problem = Problem("invalid_parameter", "This is neither a path nor a value.", fix, value=named[name])
        else:
            reason = detail["msg"].removeprefix("Value error, ").replace("Input should", "it should").rstrip(".")
            message = f"{step} cannot use this {name}: {reason}."
            problem = Problem("invalid_parameter", message, f"correct {name}. {meanings[name]}", value=named[name])
        problems.setdefault(name, problem.at(step=step, where=(step, name)))
    return list(problems.values())
