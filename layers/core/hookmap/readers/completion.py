"""Fills the gaps of events from what has been fetched, and fetches what is still needed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

from hookmap.api.outcome import DeliveryError, DeliveryFailure, Rejected
from hookmap.model.event import Event
from hookmap.model.problem import Problem
from hookmap.readers.base import Interest, Reader, Wanted

Fetch = Callable[[Sequence[Wanted]], Iterator[tuple[Wanted, Any]]]


@dataclass(eq=False)
class Completion:
    """One event under one mapping."""

    event: Event
    """A copy, which is filled in."""
    interest: Interest
    fetched: dict[Wanted, Any] = field(default_factory=dict)
    """What is stored with the event. It is used first, and added to."""
    failure: DeliveryFailure | None = None
    """Why a gap is still open."""
    required: bool = False


def completion_of(reader: type[Reader], event: Event, interest: Interest) -> Completion | None:
    """None where the event has all that the mapping reads."""
    return Completion(replace(event, body=deepcopy(event.body)), interest) if reader.gaps(event, interest) else None


def complete(reader: type[Reader], completions: Sequence[Completion], fetch: Fetch) -> None:
    """Asks for each thing once, in a round for each level of ids that a path reads through."""
    answers: dict[Wanted, Any] = {}
    stopped: DeliveryFailure | None = None
    while unknown := list(dict.fromkeys(one for each in completions for one in fill_gaps(reader, each, answers))):
        try:
            if stopped is None:
                for wanted, answer in fetch(unknown):
                    answers[wanted] = Rejected(answer) if isinstance(answer, Problem) else answer
        except DeliveryError as error:
            stopped = error.failure
        answers |= {wanted: stopped for wanted in unknown if wanted not in answers}


def fill_gaps(reader: type[Reader], completion: Completion, answers: Mapping[Wanted, Any]) -> list[Wanted]:
    """Gives what has still to be asked for."""
    while True:
        unknown, filled = [], False
        for gap in reader.gaps(completion.event, completion.interest):
            if gap.wanted not in completion.fetched and gap.wanted not in answers:
                unknown.append(gap.wanted)
            elif isinstance(answer := completion.fetched.get(gap.wanted, answers.get(gap.wanted)), DeliveryFailure):
                # What may pass by itself goes first, as the records have to wait for it in any case.
                if completion.failure is None or not isinstance(answer, Rejected):
                    completion.failure = answer
                completion.required |= gap.required
            else:
                completion.fetched[gap.wanted], filled = answer, True
                gap.fill(deepcopy(answer))
        if not filled:
            return unknown
