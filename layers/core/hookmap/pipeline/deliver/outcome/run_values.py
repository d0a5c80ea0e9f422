"""What a run says of its record, cut to a size that the table takes and a person can read."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal

from hookmap.model import jsontext
from hookmap.model.problem import Problem
from hookmap.model.record import Record
from hookmap.model.values import ABSENT, Value, plain
from hookmap.store.runs import FieldRun

VALUES_BYTES = 120_000
"""For all of a run's values together. The stored event has them whole."""
VALUE_BYTES = 2_000
MOST_PROBLEMS = 40


def shortened(value: Value, most: int = VALUE_BYTES) -> Any:
    value = plain(value)
    text = value.encode() if isinstance(value, str) else jsontext.dumps(value)
    return value if len(text) <= most else text[:most].decode(errors="ignore") + "…"


def field_runs(record: Record, written: frozenset[str] | None) -> tuple[FieldRun, ...]:
    """`written` is None where the record was not sent."""
    names = list({**record.inputs, **record.fields})
    most = min(VALUE_BYTES, VALUES_BYTES // (2 * len(names) + 1))
    runs = []
    for name in names:
        path, raw = record.inputs.get(name, (None, ABSENT))
        state: Literal["written", "kept", "absent", "unsent"] = "unsent"
        if name not in record.fields and raw is ABSENT and name not in (written or ()):
            state = "absent"
        elif written is not None:
            state = "written" if name in written else "kept"
        runs.append(FieldRun(name, path, shortened(raw, most), shortened(record.fields.get(name), most), state))
    return tuple(runs)


def kept_problems(problems: Iterable[Problem]) -> tuple[Problem, ...]:
    """Errors first."""
    ranked = sorted(problems, key=lambda problem: ("error", "warning", "note").index(problem.level))
    return tuple(
        replace(
            problem,
            value=shortened(problem.value),
            message=shortened(problem.message, 1000),
            fix=shortened(problem.fix, 1000),
        )
        for problem in ranked[:MOST_PROBLEMS]
    )
