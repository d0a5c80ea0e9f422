"""The model of account_story.py: by table and key, the rows that these events leave in this order."""

_COUNTING = ("active", "past_due")
_LABELS = {"past_due": "Overdue", "open": "Unpaid"}
_COLUMNS = {"quantity": "qty", "number": "note", "description": "title"}


def subscribers(events):
    living = []
    for happening in events:
        if happening.verb != "deleted":
            living.append(happening)
            continue
        living = [one for one in living if one.record["id"] != happening.record["id"]]
        states = {one.record["id"]: one.record["status"] for one in living if one.kind == "subscription"}
        if not any(state in _COUNTING for state in states.values()):
            living = []
    states = {one.record["id"]: one.record["status"] for one in living if one.kind == "subscription"}
    if any(state in _COUNTING for state in states.values()):
        living = [one for one in living if states.get(one.record["id"], "active") in _COUNTING]
    row = {column: one.record[name] for one in living for name, column in _COLUMNS.items() if name in one.record}
    # Each kind withdraws only its own label.
    newest = {one.kind: one for one in living}.values()
    for one in living:
        if one in newest and one.record["status"] in _LABELS:
            row["label"] = _LABELS[one.record["status"]]
    return {("subscribers", events[0].record["customer"]): row} if living else {}


def members(events):
    whole = {}
    for happening in events:
        whole = {} if happening.verb == "deleted" else whole | happening.record
    if not (whole and whole["status"] == "active" and whole["seats"] > 0):
        return {}
    row = {
        "title": " ".join(filter(None, (whole["first"], whole["last"]))),
        "qty": whole["seats"],
        "score": whole["points"],
        "note": whole["city"],
        "origin": "Abroad" if whole["country"] != "DE" else f"{whole['city']} ({whole['plan']})",
        "label": "Large" if whole["plan"] == "pro" and whole["seats"] > 5 else None,
    }
    return {("members", whole["id"]): row}


def seats(events):
    row = {}
    for record in (happening.record for happening in events):
        row = (
            {"origin": record["title"], **row, "qty": record["qty"], "title": record["title"]} if record["qty"] else {}
        )
    return {("seats", events[0].record["id"]): row} if row else {}


def payers(events):
    last = events[-1]
    if last.verb == "deleted":
        return {}
    return {("payers", last.record["email"]): {"title": last.record["name"], "note": last.record["id"]}}


def stock(events):
    variants = events[-1].record.get("variants", ())
    return {("stock", one["sku"]): {"title": one["title"], "note": one["id"]} for one in variants}
