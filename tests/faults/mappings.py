"""The mappings that the fault test runs, with their destinations' schemas."""

from tests.support.shared import ROOT

BASE = "appExample0000001"
PEOPLE = {
    "airtable": {"alex@example.com": "usrAlex0000000001", "sam@example.com": "usrSam00000000001"},
    "notion": {
        "alex@example.com": "0a0a0a0a-0000-4000-8000-000000000001",
        "sam@example.com": "0a0a0a0a-0000-4000-8000-000000000002",
    },
    "hubspot": {"alex@example.com": "7001", "sam@example.com": "7002"},
}
STATUSES = ("Open", "Done", "New")
STATUS_BEFORE_THE_FIX = "status: {from: status, default: New}"
STATUS = "status: {from: status, default: New, steps: [{lookup: {mapping: {Paused: Open}, onMissing: keep}}]}"
LABEL = """label: {cases: [{when: [{field: status, op: equals, value: Done}], value: Finished},
    {when: [{field: status, op: equals, value: Paused}], template: "{id} waits"}]}"""
RULED = f"""{{{STATUS}, qty: qty, title: title, owner: owner, {LABEL},
    origin: {{from: origin, write: onCreate}}, note: {{from: note, write: ifEmpty}}}}"""
"""Every rule there is."""
PLAIN = "{qty: qty, title: title}"
IN_STOCK = "filters: [{field: qty, op: greaterThan, value: 0}]\nonFiltered: "

_TYPES = {
    "qty": "number",
    "score": "number",
    "status": "select",
    "owner": "person",
    "customer": "link",
    "company": "link",
}
_NATIVE = {
    "airtable": {},
    "sheets": {},
    "notion": {"text": "rich_text", "number": "number", "select": "select", "person": "people"},
    "hubspot": {"text": "string", "number": "number", "select": "enumeration", "person": "owner"},
}
_COLUMNS = ("key", "status", "qty", "title", "owner", "origin", "note", "score", "label")


def _field(app, name, **more):
    kind = _TYPES.get(name, "text")
    field = {"id": f"fld{name:0<14}" if app == "airtable" else name, "name": name, "type": kind, **more}
    if kind in _NATIVE[app]:
        field["native"] = _NATIVE[app][kind]
    if kind == "select":
        field["options"] = [{"name": option, "id": f"sel{option:0<14}"} for option in STATUSES]
    if app == "notion" and name in ("title", "owner"):
        field |= {"native": "title"} if name == "title" else {"type": "people"}
    return field


def _schema(app, schema_id, name, *own):
    fields = {column: _field(app, column) for column in _COLUMNS} | {field["name"]: field for field in own}
    people = [{"id": person, "email": email} for email, person in PEOPLE[app].items()]
    return {"id": schema_id, "name": name, "fields": list(fields.values()), "people": people}


def _mapping(kind, destination, fields, more="", *, events=("created", "updated"), deletes=True, key=None):
    listened = ", ".join(f"{kind}.{event}" for event in events)
    source = f"connection: stripe, events: [{listened}]" + (f", deleteOn: [{kind}.deleted]" if deletes else "")
    source += f", key: {key}" if key else ""
    return f"source: {{{source}}}\ndestination: {{{destination}}}\nfields: {fields}\n{more}"


def _table_id(table):
    return f"{BASE}/tbl{table:0<14}"


def _airtable(table, *own):
    return _schema("airtable", _table_id(table), table, *own)


def _into(table):
    return f"connection: airtable, base: {BASE}, table: {table}, key: key"


def _slack(kind, on_repeat):
    destination = f"connection: slack, channel: C0{on_repeat.upper()}1, onRepeat: {on_repeat}"
    text = "{id} {title}" if on_repeat == "edit" else "{id} {event}"
    fields = "{id: id, title: title}" if on_repeat == "edit" else "{id: id, event: $.id}"
    return _mapping(kind, f'{destination}, text: "{text}"', fields, deletes=on_repeat == "edit")


def _of_a_customer(kind, table, on_missing, more=""):
    customers = f"mapping: customers, onMissing: {on_missing}"
    fields = f"""{{qty: qty, title: title, {more}
    customer: {{from: customer, steps: [{{foreignKey: {{{customers}}}}}]}},
    origin: {{from: customer, steps: [{{lookupField: {{{customers}, path: title}}}}]}}}}"""
    link = _field("airtable", "customer", linkedTable=_table_id("Customers"))
    return _mapping(kind, _into(table), fields), _airtable(table, link)


_DATABASE = "0e0e0e0e-0000-4000-8000-000000000001"
_SPREADSHEET = "1ExampleSpreadsheet0000000000000000000000001"
_LINES = {
    "id": f"{_SPREADSHEET}/0",
    "name": "Lines",
    "fields": [_field("sheets", column) for column in _COLUMNS if column != "owner"],
}
_EMPLOYED = "{qty: qty, title: title, company: {from: company, steps: [{foreignKey: {mapping: companies}}]}}"
_CONTACTS = f"""source: {{connection: hubspot, events: [contact.propertyChange, contact.merge], key: objectId}}
destination: {{{_into("Contacts")}}}
fields: {{title: properties.title, note: properties.note, origin: properties.origin}}"""
_VARIANTS = f"""source:
  {{connection: shopify, events: [products/update], deleteOn: [products/delete], record: "$.variants[*]"}}
destination: {{{_into("Variants")}}}
fields: {PLAIN}
{IN_STOCK}delete"""
_SUBSCRIBERS = f"""source:
  connection: billing
  events: [customer.subscription.created, customer.subscription.updated, invoice.created, invoice.updated]
  deleteOn: [customer.subscription.deleted]
  key: customer
destination: {{{_into("Subscribers")}}}
fields:
  qty: quantity
  note: number
  title: description
  label:
    cases:
      - {{when: [{{field: status, op: equals, value: past_due}}], value: Overdue}}
      - {{when: [{{field: status, op: equals, value: open}}], value: Unpaid}}"""
_MEMBERS = f"""source: {{connection: club, events: [member.created, member.updated], deleteOn: [member.deleted]}}
destination: {{{_into("Members")}}}
filters: [{{field: status, op: equals, value: active}}, {{field: seats, op: greaterThan, value: 0}}]
onFiltered: delete
fields:
  title: {{template: "{{first}} {{last}}"}}
  qty: seats
  score: points
  note: city
  origin:
    cases:
      - {{when: [{{field: country, op: equals, value: DE}}], template: "{{city}} ({{plan}})"}}
      - {{value: Abroad}}
  label:
    cases:
      - when: [{{field: plan, op: equals, value: pro}}, {{field: seats, op: greaterThan, value: 5}}]
        value: Large"""
_SEATS = _mapping(
    "seat", _into("Seats"), "{qty: qty, title: title, origin: {from: title, write: onCreate}}", IN_STOCK + "delete"
)
_PAYERS = f"""source:
  {{connection: billing, events: [customer.created, customer.updated], deleteOn: [customer.deleted], key: email}}
destination: {{{_into("Payers")}}}
fields: {{title: name, note: id}}"""
_STOCK = f"""source:
  {{connection: outlet, events: [products/update], deleteOn: [products/delete], record: "$.variants[*]", key: sku}}
destination: {{{_into("Stock")}}}
fields: {{title: title, note: id}}"""
_CONNECTIONS = """
outlet: {type: shopify}
billing: {type: stripe}
club: {type: webhook, eventType: type, eventTime: at, eventId: {header: X-Event-Id}}
"""
"""Beside the examples'. A second account keeps its events from the first one's mappings."""

MAPPINGS = {
    "tasks": (_mapping("task", _into("Tasks"), RULED), _airtable("Tasks")),
    "task-scores": (_mapping("task", _into("Tasks"), "{score: score}", events=["rated"], deletes=False), None),
    "task-messages": (_slack("task", "edit"), None),
    "customers": (_mapping("customer", _into("Customers"), PLAIN), _airtable("Customers")),
    "invoices": _of_a_customer("invoice", "Invoices", "fail", "note: status,"),
    "tickets": _of_a_customer("ticket", "Tickets", "skip"),
    "signups": (
        _mapping("signup", _into("Signups"), _EMPLOYED, deletes=False),
        _airtable("Signups", _field("airtable", "company", linkedTable=_table_id("Companies"))),
    ),
    "companies": (_mapping("signup", _into("Companies"), PLAIN, deletes=False, key="company"), _airtable("Companies")),
    "contacts": (_CONTACTS, _airtable("Contacts")),
    "variants": (_VARIANTS, _airtable("Variants")),
    "pages": (
        _mapping("page", f"connection: notion, database: {_DATABASE}, key: key", RULED, IN_STOCK + "update"),
        _schema("notion", "0d0d0d0d-0000-4000-8000-000000000001", "Pages"),
    ),
    "page-threads": (_slack("page", "thread"), None),
    "widgets": (
        _mapping("widget", "connection: hubspot, object: 2-1, key: key", RULED),
        _schema("hubspot", "1234567/2-1", "widgets", _field("hubspot", "key", unique=True)),
    ),
    "gadgets": (  # Its key can only be searched for, and the search lags.
        _mapping("gadget", "connection: hubspot, object: 2-2, key: key", PLAIN),
        _schema("hubspot", "1234567/2-2", "gadgets"),
    ),
    "leads": (
        _mapping(
            "lead",
            "connection: hubspot, object: contacts, matchOn: email",
            "{email: email, qty: qty, title: title}",
            deletes=False,
        ),
        _schema("hubspot", "1234567/contacts", "contacts", _field("hubspot", "email", unique=True)),
    ),
    "orders": (
        _mapping(
            "order", 'connection: backend, path: "/orders/{key}", method: PATCH', "{key: id, qty: qty, title: title}"
        ),
        None,
    ),
    "lines": (
        _mapping(
            "line", f"connection: sheets, spreadsheet: {_SPREADSHEET}, key: key", RULED.replace("owner: owner,", "")
        ),
        _LINES,
    ),
    "order-posts": (_slack("order", "post"), None),
    "subscribers": (_SUBSCRIBERS, _airtable("Subscribers")),
    "members": (_MEMBERS, _airtable("Members")),
    "seats": (_SEATS, _airtable("Seats")),
    "payers": (_PAYERS, _airtable("Payers")),
    "stock": (_STOCK, _airtable("Stock")),
}
MAPPINGS["task-scores"] = MAPPINGS["task-scores"][0], MAPPINGS["tasks"][1]


def files(*names, fixed=True):
    """Of these mappings, or of all. Until it is `fixed`, the status Paused fails."""
    chosen = {name: MAPPINGS[name] for name in names or MAPPINGS}
    texts = {name: text if fixed else text.replace(STATUS, STATUS_BEFORE_THE_FIX) for name, (text, _) in chosen.items()}
    schemas = {f"schemas/{name}.json": schema for name, (_, schema) in chosen.items() if schema}
    texts["connections"] = (ROOT / "mappings/connections.yaml").read_text() + _CONNECTIONS
    return {f"{name}.yaml": text for name, text in texts.items()} | schemas
