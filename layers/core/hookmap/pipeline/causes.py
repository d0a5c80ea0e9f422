"""What makes failures one cause, for `hookmap failures` and for alerts."""

import re

from hookmap.model.problem import Problem, errors
from hookmap.store.runs import Run

_BY_VALUE = {
    "no_such_option": "{field} has no option '{value}'",
    "no_lookup_entry": "{field} has no lookup entry for '{value}'",
}
"""Where each value needs a fix of its own."""


def causes_in(run: Run) -> dict[tuple[str | None, ...], Problem]:
    """Its errors, each under a key that is the same in every run with that cause."""
    return {(run.mapping_id, one.code, one.field, one.step, _particular(one)): one for one in errors(run.problems)}


def title_of(problem: Problem) -> str:
    if problem.code in _BY_VALUE and problem.field:
        return _BY_VALUE[problem.code].format(field=problem.field, value=problem.value)
    return f"{problem.field}: {problem.message}" if problem.field else problem.message


def general_title(code: str, field: str | None) -> str:
    """It quotes nothing of any record."""
    words = code.replace("_", " ")
    return f"{field}: {words}" if field else words


def names_one_value(code: str) -> bool:
    """Whether all the records of a cause with this code have the same value."""
    return code in _BY_VALUE


def _particular(problem: Problem) -> str | None:
    """What tells two causes with one code apart. Numbers in a message, such as counts and places, do not."""
    if problem.code in _BY_VALUE:
        return repr(problem.value)
    return None if problem.field else re.sub(r"\d+", "", problem.message)
