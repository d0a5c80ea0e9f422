"""Makes an object type from a schema, on top of the properties that every account has."""

import zlib

from msgspec.structs import replace

from hookmap.model.jsontext import Json
from hookmap.model.schema import Field, Option, Schema
from hookmap_tools.local.sandbox.hubspot.state import Account, ObjectType, Property

_STANDARD = {"0-1": "contacts", "0-2": "companies", "0-3": "deals", "0-5": "tickets"}
_SINGULAR = {"contact": "contacts", "company": "companies", "deal": "deals", "ticket": "tickets"}
_BUILT_IN = {
    "contacts": [Field("email", "email"), Field("firstname", "firstname"), Field("lastname", "lastname")],
    "companies": [Field("name", "name"), Field("domain", "domain")],
    "deals": [
        Field("dealname", "dealname", required=True),
        Field("amount", "amount", "number"),
        Field("deal_currency_code", "deal_currency_code"),
        Field("pipeline", "pipeline", required=True),
        Field("dealstage", "dealstage", required=True),
    ],
    "tickets": [Field(name, name, required=True) for name in ("subject", "hs_pipeline", "hs_pipeline_stage")],
}
_KINDS = {
    ("string", "text"): ("string", "text"),
    ("string", "html"): ("html",),
    ("string", "file"): ("file", "attachment"),
    ("phone_number", "phonenumber"): ("phone_number",),
    ("number", "number"): ("number", "integer", "money"),
    ("bool", "booleancheckbox"): ("bool", "boolean"),
    ("date", "date"): ("date",),
    ("datetime", "date"): ("datetime",),
    ("enumeration", "select"): ("enumeration", "select", "owner", "person"),
    ("enumeration", "checkbox"): ("checkbox", "multiSelect", "owners", "people", "unlisted_checkbox"),
}
"""Each `type` and `fieldType`, with the natives and field types that become it."""
_LIFECYCLE_STAGES = (
    "Subscriber", "Lead", "Marketing Qualified Lead", "Sales Qualified Lead", "Opportunity", "Customer", "Evangelist",
    "Other",
)  # fmt: skip


def new_account() -> Account:
    account = Account()
    for name in _STANDARD.values():
        seed(account, name, Schema())
    return account


def type_named(account: Account, wanted: str) -> ObjectType | None:
    return account.find_type(wanted) or account.find_type(_SINGULAR.get(wanted.lower(), wanted.lower()))


def seed(account: Account, wanted: str, schema: Schema) -> None:
    portal, _, seeded_id = schema.id.rpartition("/")
    account.portal = int(portal) if portal.isdecimal() else account.portal
    kind = type_named(account, wanted) or _new_type(wanted, seeded_id, schema.name)
    account.types[kind.id] = kind
    own = next((field.currency for field in schema.fields if field.currency in account.currencies), None)
    account.currencies.sort(key=lambda code: code != own)
    account.owners |= {person.id: person for person in schema.people}

    built_in = [] if kind.custom else _BUILT_IN[kind.name]
    given = [field for field in schema.fields if field.type or all(field.id != own.id for own in built_in)]
    fields = {field.id: field for field in (*built_in, *given) if field.type != "link"}
    if lifecycle := fields.get("lifecyclestage"):  # A dropdown in every account, whatever a schema file says.
        stages = lifecycle.options or tuple(Option(name, name.lower().replace(" ", "")) for name in _LIFECYCLE_STAGES)
        fields[lifecycle.id] = replace(lifecycle, native="enumeration", options=stages)
    kind.properties = {name: _property(field) for name, field in fields.items()}
    kind.required = list(dict.fromkeys(field.id for field in (*built_in, *schema.fields) if field.required))
    kind.link_columns = {
        field.name: (field.linked_table or field.id).rpartition("/")[2]
        for field in schema.fields
        if field.type == "link"
    }
    if kind.name == "contacts":
        kind.properties["email"].unique = True
    pipeline, stage = kind.stage_names
    if pipeline in fields and stage in fields:
        kind.pipelines = _pipelines(fields[pipeline], fields[stage])
    for name in {pipeline, stage, "deal_currency_code"} & set(fields):
        column = kind.properties[name]
        column.type, column.field_type, column.external, column.options = "enumeration", "select", True, []


def _new_type(wanted: str, seeded_id: str, name: str) -> ObjectType:
    if standard := [type_id for type_id, known in _STANDARD.items() if known == wanted]:
        return ObjectType(standard[0], wanted)
    if wanted.startswith("2-"):
        return ObjectType(wanted, name or f"object_{wanted[2:]}")
    return ObjectType(seeded_id if seeded_id.startswith("2-") else f"2-{zlib.crc32(wanted.encode())}", wanted)


def _property(field: Field) -> Property:
    given = field.native or field.type
    kind, field_type = next((pair for pair, names in _KINDS.items() if given in names), ("string", "text"))
    owners = given in ("owner", "owners", "person", "people")
    options = [
        {"label": option.name, "value": option.id or option.name, "displayOrder": order, "hidden": False}
        for order, option in enumerate(field.options)
    ]
    return Property(
        field.id,
        field.label or field.name,
        kind,
        field_type,
        shown_as=field.name,
        options=options,
        external=owners or given == "unlisted_checkbox" or field.id == "lifecyclestage",
        owners=owners,
        unique=field.unique,
        read_only=field.read_only,
        fixed_options=field.fixed_options,
        shows_currency=field.currency is not None,
        percent=field.percent,
    )


def _pipelines(pipelines: Field, stages: Field) -> list[Json]:
    """A stage with no `group` is in the first pipeline, unless it only stands for stages that have one."""
    listed = pipelines.options or (Option("Sales Pipeline", "default"),)
    grouped = [stage for stage in stages.options if stage.group]
    steps = grouped or stages.options or (Option("New", "new"), Option("Closed Won", "closedwon"))
    return [
        {
            "id": pipeline.id or pipeline.name,
            "label": pipeline.name,
            "stages": [
                {"id": stage.id or stage.name, "label": stage.name.removesuffix(f" ({pipeline.name})")}
                for stage in steps
                if (stage.group == pipeline.id if stage.group else pipeline is listed[0])
            ],
        }
        for pipeline in listed
    ]
