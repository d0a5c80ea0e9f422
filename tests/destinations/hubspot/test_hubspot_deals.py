from decimal import Decimal

import pytest
from msgspec import structs

from hookmap.api.outcome import Delivered, DeliveryError, Rejected, Unknown
from hookmap.destinations.base import Probe
from hookmap.model import jsontext
from hookmap.model.schema import Field, Option, Schema
from hookmap.model.secret import Secret
from hookmap.model.values import Money
from hookmap_tools.local.sandbox.app import Fault
from tests.destinations.rigs import TOKEN, rig_for
from tests.destinations.rigs.hubspot import prop
from tests.destinations.rigs.mapped import deliver_body, mapping_for

STAGES = (Option("Won", "s_won", "default"), Option("Won", "r_won", "77"), Option("Due", "r_due", "77"))
DEALS = Schema(
    fields=(
        prop("source_id", "Source ID"),
        prop("pipeline", "Pipeline", "select", options=(Option("Sales", "default"), Option("Renewals", "77"))),
        prop("dealstage", "Deal stage", "select", options=STAGES),
        Field("contacts", "contacts", "link"),
    )
)
DEAL = {"dealname": "Order 981", "dealstage": "Due"}
DOLLARS = Money(Decimal("49.00"), "USD", 2)


@pytest.fixture
def rig():
    return rig_for("hubspot", table=DEALS, settings={"object": "Deals"})


def sent(rig):
    return jsontext.loads(rig.requests[-1].body)["properties"]


def contact(rig):
    return rig.sandbox.edit({"object": "contacts"}, None, {"firstname": "Kim"})


def test_minor_units_arrive_as_an_amount_with_its_currency(rig):
    fields = {name: {"value": value} for name, value in DEAL.items()}
    fields["amount"] = {"from": "amount", "steps": [{"money": {"unit": "minor"}}]}
    deliver_body(rig, fields, {"amount": 4900, "currency": "usd"})
    assert (sent(rig)["amount"], sent(rig)["deal_currency_code"]) == ("49.00", "USD")


def test_a_plain_amount_brings_the_currency_beside_it(rig):
    fields = {name: {"value": value} for name, value in DEAL.items()}
    deliver_body(rig, fields | {"amount": "total_price"}, {"total_price": "18.40", "currency": "EUR"})
    assert (sent(rig)["amount"], sent(rig)["deal_currency_code"]) == ("18.40", "EUR")


def test_a_mapped_currency_must_agree_with_the_amounts(rig):
    assert isinstance(rig.deliver("a", {**DEAL, "amount": DOLLARS, "deal_currency_code": "usd"}), Delivered)
    assert (
        rig.deliver("b", {**DEAL, "amount": DOLLARS, "deal_currency_code": "EUR"}).problem.code == "currency_mismatch"
    )
    assert len(rig.rows()) == 1


@pytest.mark.parametrize("enabled", [["EUR"], ["EUR", "GBP"]])
def test_a_currency_that_the_account_lacks_fails_alone(rig, enabled):
    rig.sandbox.account.currencies = enabled
    euros = Money(Decimal("5.00"), "EUR", 2)
    bad, good = rig.send(rig.change("a", {**DEAL, "amount": DOLLARS}), rig.change("b", {**DEAL, "amount": euros}))
    assert (bad.problem.code, bad.problem.value) == ("currency_mismatch", "USD")
    assert {one: row["amount"] for one, row in rig.rows().items()} == {good.record_id: Decimal("5.00")}


@pytest.mark.parametrize("mapped", [{}, {"deal_currency_code": "usd"}])
def test_an_account_with_one_currency_gets_the_amount_without_its_code(rig, mapped):
    rig.sandbox.account.currencies = ["USD"]
    deal = rig.deliver("k", {**DEAL, "amount": DOLLARS, **mapped})
    assert "deal_currency_code" not in sent(rig)
    assert rig.rows()[deal.record_id]["amount"] == Decimal("49.00")


def test_the_currency_is_sent_where_the_token_may_not_ask_which_the_account_has(rig):
    handle = rig.sandbox.handle
    rig.sandbox.handle = lambda call: rig.sandbox.failure(403, None) if "account-info" in call.url else handle(call)
    deal = rig.deliver("k", {**DEAL, "amount": DOLLARS})
    assert rig.rows()[deal.record_id]["deal_currency_code"] == "USD"


@pytest.mark.parametrize(
    ("body", "ids"),
    [
        ({"stage": "due"}, ("77", "r_due")),
        ({"stage": "won", "pipeline": "Renewals"}, ("77", "r_won")),
        ({"stage": "Won", "pipeline": "default"}, ("default", "s_won")),
        ({"stage": "Won (Renewals)"}, ("77", "r_won")),
        ({"stage": "r_won", "pipeline": None}, ("77", "r_won")),
    ],
)
def test_a_stage_is_resolved_with_its_pipeline(rig, body, ids):
    deliver_body(rig, {"dealname": "id", "Deal stage": "stage", "Pipeline": "pipeline"}, body)
    assert (sent(rig)["pipeline"], sent(rig)["dealstage"]) == ids


@pytest.mark.parametrize(
    ("values", "code"),
    [
        ({"dealstage": "Won"}, "ambiguous_stage"),
        ({"dealstage": "Due", "pipeline": "Sales"}, "no_such_option"),
        ({}, "required_missing"),
    ],
)
def test_a_stage_is_never_guessed(rig, values, code):
    problem = rig.deliver("k", {"dealname": "Order", **values}).problem
    assert (problem.code, problem.field, rig.requests) == (code, "dealstage", [])


def test_a_schema_that_was_read_seeds_a_sandbox_that_gives_the_same(rig):
    assert rig_for("hubspot", table=rig.schema, settings=rig.settings).schema == rig.schema


def test_a_rule_of_the_accounts_admins_fails_as_a_missing_property(rig):
    rig.sandbox.account.type("deals").required.append("amount")
    problem = rig.deliver("k", DEAL).problem
    assert (problem.code, problem.field) == ("required_missing", "amount")


def test_associations_replace_those_hookmap_made_and_keep_the_rest(rig):
    first, second, by_hand = (contact(rig) for _ in range(3))
    deal = rig.deliver("k", {**DEAL, "contacts": [first]}).record_id
    rig.sandbox.edit(rig.settings, deal, {"contacts": [first, by_hand]})

    rig.deliver("k", {"contacts": [second]}, record_id=deal, written={"contacts": [first]})
    assert rig.find(Probe("k", deal, read=["contacts"]))[0][0].cells == {"contacts": [by_hand, second]}
    rig.deliver("k", {"contacts": None}, record_id=deal, written={"contacts": [second]})
    assert rig.rows()[deal]["contacts"] == [by_hand]


def test_a_batch_with_associations_takes_three_calls(rig):
    contacts = [contact(rig) for _ in range(50)]
    outcomes = rig.send(*(rig.change(one, {**DEAL, "contacts": [one]}) for one in contacts))
    assert [rig.rows()[one.record_id]["contacts"] for one in outcomes] == [[one] for one in contacts]
    assert len(rig.requests) == 3


def test_a_link_to_a_missing_record_fails_alone_before_anything_is_made(rig):
    bad, good = rig.send(*(rig.change(one, {**DEAL, "contacts": [one]}) for one in ("999", contact(rig))))
    assert (bad.problem.code, list(rig.rows())) == ("missing_reference", [good.record_id])


def test_running_out_of_turns_after_the_create_never_says_that_nothing_was_written(rig):
    rig.limiter.turns_left = 2
    linked, plain = rig.send(rig.change("a", {**DEAL, "contacts": [contact(rig)]}), rig.change("b", DEAL))
    assert (type(linked), type(plain), len(rig.rows())) == (Unknown, Delivered, 2)


def test_a_refused_association_is_in_doubt_after_a_create_and_a_failure_after_an_update(rig):
    handle = rig.sandbox.handle
    rig.sandbox.handle = lambda request: (
        rig.sandbox.failure(403, None) if "associat" in request.url else handle(request)
    )
    values = {**DEAL, "contacts": [contact(rig)]}
    assert isinstance(rig.deliver("k", values), Unknown)
    [deal] = rig.rows()
    assert isinstance(rig.deliver("k", values, record_id=deal), Rejected)


def test_a_refused_batch_of_associations_is_made_one_by_one(rig):
    rig.sandbox.is_write = lambda request: "associat" in request.url
    rig.sandbox.fail(Fault(400))
    kim = contact(rig)
    deal = rig.deliver("k", {**DEAL, "contacts": [kim]})
    assert rig.rows()[deal.record_id]["contacts"] == [kim]


def test_a_ticket_gets_the_pipeline_of_its_stage():
    rig = rig_for("hubspot", table=Schema(fields=(prop("source_id", "Source ID"),)), settings={"object": "ticket"})
    ticket = rig.deliver("k", {"subject": "Help", "hs_pipeline_stage": "New"})
    assert rig.rows()[ticket.record_id]["hs_pipeline"] == "Sales Pipeline"


def test_a_company_needs_a_name_or_a_domain():
    rig = rig_for("hubspot", table=Schema(fields=(prop("source_id", "Source ID"),)), settings={"object": "companies"})
    assert [one.code for one in rig.adapter.check(mapping_for(rig, {"source_id": "id"}), rig.schema)] == [
        "required_missing"
    ]
    assert rig.adapter.check(mapping_for(rig, {"domain": "site"}), rig.schema) == []


@pytest.mark.parametrize("name", ["cars", "Cars", "2-42", "p1234567_cars"])
def test_a_custom_object_is_found_by_any_name_with_its_rules_and_associations(name):
    fields = (prop("source_id", "Source ID"), prop("vin", "VIN", required=True), Field("contacts", "contacts", "link"))
    rig = rig_for("hubspot", table=Schema("1234567/2-42", "cars", fields), settings={"object": "cars"})
    rig.settings["object"] = name
    rig.adapter = rig.connect(Secret(token=TOKEN))
    rig.schema = rig.read_schema()
    kim = contact(rig)
    assert rig.deliver("k").problem.field == "vin"
    assert isinstance(rig.deliver("k", {"VIN": "1", "contacts": [kim]}), Delivered)
    assert list(rig.sandbox.rows({"object": "cars"}).values()) == [{"source_id": "k", "vin": "1", "contacts": [kim]}]
    assert [(one.name, one.linked_table) for one in rig.schema.fields if one.type == "link"] == [
        ("contacts", "1234567/contacts")
    ]

    rig.settings["object"] = "boats"
    with pytest.raises(DeliveryError) as raised:
        rig.connect(Secret(token=TOKEN)).schema(None)
    assert "cars" in raised.value.failure.problem.fix


def test_a_saved_schemas_percentage_is_one_in_the_sandbox(rig):
    table = structs.replace(rig.schema, fields=(*rig.schema.fields, Field("share", "share", "number", percent=True)))
    assert rig_for("hubspot", table=table, settings=rig.settings).schema.by_id("share").percent
