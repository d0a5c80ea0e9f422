"""Small mappings into Airtable tables whose fields are text, unless a type is given."""

BASE = "appExample0000001"


def table_id(name):
    return f"{BASE}/tbl{name:0<14}"


def mapped(name, source, fields, more="", *, table=None, links=None, types=None):
    """The files of a mapping whose key field is Id. `links` says, by field, which table it points into."""
    table, links = table or name, links or {}
    columns = [
        {"id": f"fld{field:0<14}", "name": field, "type": (types or {}).get(field, "text")} for field in ("Id", *fields)
    ]
    for column in columns:
        if column["name"] in links:
            column.update(type="link", linkedTable=table_id(links[column["name"]]))
    text = (
        f"source: {{{source}}}\n"
        f"destination: {{connection: airtable, base: {BASE}, table: {table}, key: Id}}\n"
        f"fields: {{{', '.join(f'{field}: {spec}' for field, spec in fields.items())}}}\n{more}"
    )
    return {f"{name}.yaml": text, f"schemas/{name}.json": {"id": table_id(table), "name": table, "fields": columns}}


CONNECTIONS = {
    "connections.yaml": """
        airtable: {type: airtable}
        slack: {type: slack}
        stripe: {type: stripe}
        shopify: {type: shopify}
        github: {type: github}
        hubspot: {type: hubspot}
        app: {type: webhook, eventType: type}
    """
}


def column(world, mapping, field):
    """By key."""
    rows = world.rows(mapping)
    assert len({row["Id"] for row in rows}) == len(rows)
    return {row["Id"]: row.get(field) for row in rows}


def stored_kinds(world):
    items = world.store.aws.dynamodb.scan(TableName=world.env["TABLE"])["Items"]
    return {item["pk"]["S"].partition("#")[0] for item in items}


DATED = {
    "connections.yaml": CONNECTIONS["connections.yaml"].replace("eventType: type", "eventType: type, eventTime: at")
}


def dated(second, **members):
    """An event for the connection `app` of `DATED`."""
    return {"id": 1, "type": "saved", "at": f"2025-06-15T00:00:{second:02}Z", **members}


def with_backend(files):
    """With the `http` connection `backend`."""
    backend = "\n        backend: {type: http, baseUrl: 'https://api.example.com'}\n"
    return files | {"connections.yaml": files["connections.yaml"].rstrip() + backend}
