"""Proposes a mapping's fields from sample events and a schema. What is in doubt is listed, not guessed."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec
from pydantic import ValidationError

from hookmap.engine.read.location import CURRENCY_NAMES
from hookmap.engine.read.search import Search
from hookmap.mapping.model import MappingFile
from hookmap.model.event import Event
from hookmap.model.problem import Problem, ProblemError, errors
from hookmap.model.schema import Field, Schema
from hookmap.project.compile import plan_for
from hookmap.sources import source_for
from hookmap_tools.operations.authoring.sample_fields import SourceField, source_fields, subject_of
from hookmap_tools.operations.automap.name_match import Fit, Name, fit_of
from hookmap_tools.operations.automap.suggest_steps import Offer, Steps, could_hold, holds_several, steps_for
from hookmap_tools.operations.editor.draft import section

# What stands for a whole object, best first: `labels[*].name` is "Labels".
_PERSON_MEMBERS = ("email", "login", "username", "name")
_MEMBERS = {"person": _PERSON_MEMBERS, "people": _PERSON_MEMBERS, "attachment": ("url", "src")}
_OTHER_MEMBERS = ("name", "title", "label", "login")
# Old values, and the questions of a form, have the same names as what is wanted.
_DECOYS = ("$.data.previous_attributes", "$.changes.", "definition.", "answers[")
_MOST_LISTED = 8


@dataclass(frozen=True, slots=True)
class Held:
    spec: Any
    problem: Problem


@dataclass(slots=True)
class Proposal:
    fields: dict[str, Any] = field(default_factory=dict)
    key: str | None = None
    """For `destination.key`, if the mapping has none yet."""
    ambiguous: dict[str, list[str]] = field(default_factory=dict)
    """The paths that a person has to choose between, or to confirm if there is one."""
    unmapped_required: list[str] = field(default_factory=list)
    held: dict[str, Held] = field(default_factory=dict)
    """The ambiguous fields whose one path fits by name, but cannot be mapped as it is."""
    unmatched: list[str] = field(default_factory=list)
    """The writable fields that nothing in the samples resembles."""


def propose(
    source_connection: Mapping[str, Any], events: Sequence[Event], schema: Schema, data: Mapping[str, Any]
) -> Proposal:
    """For the fields that the mapping `data`, which need not be complete, does not write yet."""
    destination = section(data, "destination")
    used = [*section(data, "fields"), destination.get("key"), destination.get("notes")]
    taken = _ids(schema, used)
    # An id that the table gives its rows is no place for the source's.
    taken |= {each.id for each in schema.fields if each.primary and each.null_takes_default}
    free = [each for each in schema.fields if not each.read_only and each.id not in taken]
    matcher = Matcher(source_connection, events, schema, section(data, "source"))
    proposal = Proposal()
    if not destination.get("key") and (key := matcher.key_among(free)):
        proposal.key = _spelling(schema, key)
        free.remove(key)

    best = {each.id: matcher.best(each) for each in free}
    claimed = {found.offers[0].path for found in best.values() if found.fit <= Fit.ALIKE and len(found.offers) == 1}
    for each in free:
        name, found = _spelling(schema, each), best[each.id]
        offers = [one for one in found.offers if found.fit <= Fit.ALIKE or found.steps or one.path not in claimed]
        if not offers:
            proposal.unmatched.append(name)
            continue
        if len(found.offers) == 1 and found.fit < Fit.FAINT:
            spec, problem = matcher.tried(each, offers[0], found.steps)
            if problem is None:
                proposal.fields[name] = spec
                continue
            proposal.held[name] = Held(spec, problem)
        proposal.ambiguous[name] = [offer.path for offer in offers[:_MOST_LISTED]]

    for name, held in list(proposal.held.items()):
        beside = section(data, "fields") | proposal.fields
        if held.problem.code == "currency_mismatch" and matcher.works_beside(name, held.spec, beside):
            proposal.fields[name] = held.spec
            del proposal.held[name], proposal.ambiguous[name]

    listed = destination.get("required")
    required = _ids(schema, listed if isinstance(listed, list) else [listed])
    wanted = [_spelling(schema, each) for each in free if each.required or each.id in required]
    proposal.unmapped_required = [name for name in wanted if name not in proposal.fields]
    return proposal


def extended(data: Mapping[str, Any], proposal: Proposal) -> dict[str, Any]:
    """The mapping with the proposal worked in."""
    key = {"destination": section(data, "destination") | {"key": proposal.key}} if proposal.key else {}
    return {**data, **key, "fields": section(data, "fields") | proposal.fields}


@dataclass(frozen=True, slots=True)
class _Best:
    fit: Fit
    offers: list[Offer]
    steps: Steps = field(default_factory=list)


class Matcher:
    """The values that some samples offer, and how each fits a field."""

    def __init__(
        self, connection: Mapping[str, Any], events: Sequence[Event], schema: Schema, source: dict[str, Any]
    ) -> None:
        self._connection, self._events, self._schema = connection, events, schema
        self._dialect = source_for(connection).dialect
        self._record = str(source["record"]) if source.get("record") else None
        self._key = source.get("key")
        search = Search(self._record or "$")
        self._expands = search.path.many
        subjects = [subject_of(connection, event) for event in events]
        self._app = (connection["type"], str(source.get("connection") or connection["type"]))
        self._nouns = [name for name in search.path.pattern or () if name != "data"][-1:] if self._expands else subjects
        self._own = tuple({Name((word,)).words for word in (*self._app, *self._nouns)})
        self._parents = tuple({Name((word,)).words for word in (subjects if self._expands else ["event"])})
        self._offers = self._gather()

    def key_among(self, fields: list[Field]) -> Field | None:
        nouns = [*self._nouns, *(noun.split()[-1] for noun in self._nouns if noun.strip())]
        by_app, by_noun = ([f"{word} id" for word in words] for words in (self._app, nouns))
        paths = {path for event in self._events for path in self._dialect.key(event.type)}
        ranks = [
            [f"{app} {noun}" for app in self._app for noun in by_noun],
            *([by_noun, by_app] if self._expands else [by_app, by_noun]),
            ["external id", "source id", "key", *(paths if len(paths) == 1 else ())],
        ]
        if self._key not in (None, "id"):  # "Stripe ID" is no place for a key that is not Stripe's id.
            ranks = [[self._key] if type(self._key) is str else [], ["external id", "source id", "key"]]
        for names in ranks:
            spelled = {"".join(Name((name,)).words) for name in names}
            fitting = [each for each in fields if any("".join(name.words) in spelled for name in _names(each))]
            if fitting := [each for each in fitting if not self._problems(each, None)]:
                return fitting[0] if len(fitting) == 1 else None
        return None

    def offers(self) -> dict[str, Offer]:
        """Every value of the first sample, by its path."""
        event = self._events[0]
        record = Search(self._record or self._dialect.record(event.type)).path.pattern or ()
        found = self._offers_in(source_fields(self._connection, event, self._record), record)
        return {offer.path: offer for offer in found if not offer.template}

    def steps(self, target: Field, offer: Offer) -> Steps:
        return steps_for(target, offer, self._dialect)

    def best(self, target: Field) -> _Best:
        names = _names(target)
        found = self._best(target, names)
        if found.fit == Fit.FAINT and target.native == "title":  # Every Notion page needs one, whatever it is called.
            titled = self._best(target, [Name(("name",))])
            return titled if titled.fit <= Fit.KIN else found
        for name in names:
            if found.fit == Fit.FAINT and name.words[-2:] in (("first", "name"), ("last", "name")):
                whole = self._best(target, [Name((" ".join([*name.words[:-2], "name"]),))])
                if whole.offers and whole.fit not in (Fit.KIN, Fit.FAINT):
                    return _Best(Fit.NESTED, whole.offers, [{"splitName": name.words[-2]}])
        return found

    def tried(self, target: Field, offer: Offer, first_steps: Steps) -> tuple[Any, Problem | None]:
        """The field as a mapping would spell it, and what is wrong with that, if anything."""
        try:
            steps = [*first_steps, *["trim"] * offer.template, *steps_for(target, offer, self._dialect)]
        except ProblemError as error:
            return offer.path, error.problem
        spec = {"template" if offer.template else "from": offer.path, "steps": steps} if steps else offer.path
        return spec, next((replace(problem, field=None) for problem in self._problems(target, spec)), None)

    def works_beside(self, name: str, spec: Any, others: Mapping[str, Any]) -> bool:
        """An amount may be in any currency, once another field says which."""
        for other, other_spec in others.items():
            with suppress(ValidationError):  # A draft's field may be unfinished.
                if not self._errors({name: spec, other: other_spec}, None, [name, other], self._schema):
                    return True
        return False

    def _best(self, target: Field, names: list[Name]) -> _Best:
        members = _MEMBERS.get(target.type or "", _OTHER_MEMBERS)
        ranked: dict[tuple[Fit, bool, int], dict[str, Offer]] = {}
        for offer in self._offers:
            *above, last = offer.name.parts
            forms = [(offer.name, 0)]
            if above and last in members:
                forms.append((Name(tuple(above)), 1 + members.index(last)))
            for form, member in forms:
                fits = [fit for name in names if (fit := self._fit(target, name, offer, form, member)) is not None]
                if fits and could_hold(target, offer):
                    rank = (min(fits), offer.around, member)
                    ranked.setdefault(rank, {}).setdefault(offer.path, offer)
        if not ranked:
            return _Best(Fit.FAINT, [])
        best = min(ranked)
        return _Best(best[0], sorted(ranked[best].values(), key=lambda offer: len(offer.name.words)))

    def _fit(self, target: Field, name: Name, offer: Offer, form: Name, member: int) -> Fit | None:
        fit = fit_of(name, form, self._parents if offer.around else self._own)
        if fit is None or (member and fit > Fit.KIN) or (offer.around and fit == Fit.FAINT):
            return None
        if offer.around and not self._expands and (fit > Fit.ALIKE or name.is_common):
            return Fit.FAINT  # The envelope's `type` and `created` are not the record's.
        if fit == Fit.KIN and form.words == ("state",) and any(each.name.words == ("city",) for each in self._offers):
            return None
        if "[*]" in offer.path and not holds_several(target) and not (target.type == "text" and member):
            return Fit.FAINT
        return fit

    def _gather(self) -> list[Offer]:
        offers: dict[tuple[str, Name], Offer] = {}
        for event in self._events:
            record = Search(self._record or self._dialect.record(event.type)).path.pattern or ()
            fields = source_fields(self._connection, event, self._record)
            for offer in self._offers_in([each for each in fields if not each.path.startswith(_DECOYS)], record):
                earlier = offers.get((offer.path, offer.name))
                offers[offer.path, offer.name] = (
                    replace(offer, values=earlier.values + offer.values) if earlier else offer
                )
        return list(offers.values())

    def _offers_in(self, fields: list[SourceField], record: tuple[str, ...]) -> Iterator[Offer]:
        by_path = {each.path: each for each in fields}
        priced = {each.names[:-1] for each in fields if each.names[-1:] and each.names[-1] in CURRENCY_NAMES}
        answers: dict[str, str] = {}
        for each in filter(lambda each: each.names, fields):
            if each.names[-1] == "url" and each.path.removesuffix("url") + "html_url" in by_path:
                continue  # The API's address, beside the one for people.
            around = each.path.startswith("$")
            meaning = self._dialect.meaning(each.names if around else record + each.names)
            has_currency = any(each.names[:depth] in priced for depth in range(len(each.names)))
            offer = Offer(each.path, Name(each.names), (each.value,), meaning, around, has_currency)
            if each.path.startswith("$event.") and each.names[1] in ("id", "type"):
                if f"$.{each.names[1]}" in by_path and not self._expands:
                    continue  # The body says the same.
            elif each.group == "Answers":
                answers[each.label] = each.path  # Its ref comes after its id, and reads better.
            yield offer
            if offer.name.levels[-1:] == (("first", "name"),) and not offer.is_list:
                last = each.path.replace("first", "last").replace("First", "Last")
                if last != each.path and last in by_path and each.path.rpartition("first")[0] + "name" not in by_path:
                    name = Name((*each.names[:-1], "name"))
                    yield replace(offer, path=f"{{{each.path}}} {{{last}}}", name=name, template=True)
        for question, path in answers.items():
            yield Offer(path, Name((question,)), (by_path[path].value,))

    def _problems(self, target: Field, spec: Any) -> list[Problem]:
        """What the engine makes of this one field. With no `spec`, it holds the key."""
        alone = msgspec.structs.replace(self._schema, fields=(target,), bindings={})
        return self._errors({target.id: spec} if spec else {}, None if spec else target.id, [target.id], alone)

    def _errors(self, fields: dict[str, Any], key: str | None, names: list[str], schema: Schema) -> list[Problem]:
        """Those of the named fields. What else the schema requires is left out, as it would stop every record."""
        optional = tuple(msgspec.structs.replace(each, required=False) for each in schema.fields)
        mapping = MappingFile.model_validate(
            {
                "name": "automap",
                "source": {"connection": "source", "record": self._record},
                "destination": {"connection": "destination", "key": key},
                "fields": fields,
            }
        )
        plan = plan_for(mapping, {"source": self._connection}, msgspec.structs.replace(schema, fields=optional))
        found = [problem for event in self._events for record in plan.map(event) for problem in record.problems]
        return [problem for problem in errors([*plan.problems, *found]) if problem.field in names]


def _field(schema: Schema, name: str) -> Field | None:
    return schema.field(name) or msgspec.structs.replace(schema, bindings={}).field(name)


def _ids(schema: Schema, names: list[Any]) -> set[str]:
    return {found.id for name in names if name and (found := _field(schema, str(name)))}


def _names(target: Field) -> list[Name]:
    return [Name((name,)) for name in (target.name, target.label) if name]


def _spelling(schema: Schema, target: Field) -> str:
    """Its id, where its name would mean another field or several."""
    return target.name if _field(schema, target.name) == target else target.id
