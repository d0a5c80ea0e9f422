"""What a lookup takes from another place has that place's unit and currency."""

from decimal import Decimal as D

import pytest

from hookmap.model.event import Dialect
from hookmap.model.references import GivenReferences, SourceData
from hookmap.sources import source_class
from tests.support.engine import STRIPE, codes, column, outcome, plan_of, table

SHOPIFY, PLAIN = source_class("shopify").dialect, Dialect()
TEXT, NUMBER = column("F", "text"), column("F", "number")
PERCENT, DOLLARS = column("F", "number", percent=True), column("F", "number", currency="$")
UNIT, MISMATCH = "!unit_needed", "!currency_mismatch"
MAJOR = {"money": {"unit": "major"}}
PRODUCT = {"id": "p1", "price_cents": 4900, "price": 49, "currency": "EUR", "discount_percent": 1, "share": D("0.2")}
UNITS = [
    ("price_cents", [], DOLLARS, UNIT),
    ("price_cents", [], NUMBER, 4900),
    ("price_cents", [{"money": {"unit": "minor"}}], TEXT, "€49.00"),
    ("price", [], DOLLARS, MISMATCH),
    ("price", [MAJOR], TEXT, "€49.00"),
    ("discount_percent", [], PERCENT, UNIT),
    ("discount_percent", [{"divide": 100}], PERCENT, D("0.01")),
    ("share", [], PERCENT, D("0.2")),
]


def cell(data, path, steps, into, dialect=PLAIN, **settings):
    return outcome(data, {"from": path, "steps": steps}, schema=table(into), dialect=dialect, **settings)


def lookup(items, take, by="id", **more):
    return {"lookup": {"in": items, "by": by, "take": take, **more}}


def looked_up(record, path, steps, into, own=PLAIN, other=PLAIN):
    references = GivenReferences(data={("products", "p1"): SourceData(record, (), other)})
    step = {"lookupField": {"mapping": "products", "path": path}}
    return cell({"product": "p1", "currency": "USD"}, "product", [step, *steps], into, own, references=references)


@pytest.mark.parametrize("before", [[], ["lowercase"]])
@pytest.mark.parametrize(("path", "steps", "into", "expected"), UNITS)
def test_from_a_list_of_the_event(before, path, steps, into, expected):
    order = {"product": "p1", "currency": "USD", "products": [PRODUCT]}
    assert cell(order, "product", [*before, lookup("products", path), *steps], into) == expected


@pytest.mark.parametrize(("path", "steps", "into", "expected"), UNITS)
def test_from_another_mappings_record(path, steps, into, expected):
    assert looked_up(PRODUCT, path, steps, into) == expected


def test_that_record_counts_as_its_own_source_does():
    cents = Dialect(money_unit="minor")
    assert looked_up({"price": 49}, "price", [], DOLLARS, own=cents) == 49
    assert looked_up({"price": 49}, "price", [], DOLLARS, other=cents) == UNIT


def test_an_amount_with_no_currency_there_takes_the_records():
    assert looked_up({"price": 49}, "price", [MAJOR], TEXT) == "$49.00"


def test_a_total_of_what_is_taken_needs_one_currency():
    products = [PRODUCT, PRODUCT | {"id": "p2", "currency": "USD"}]
    steps = [lookup("products", "price"), "sum"]
    assert cell({"ids": ["p1", "p2"], "products": products}, "ids", steps, NUMBER) == MISMATCH
    assert cell({"ids": ["p2", "p2"], "products": products}, "ids", steps, DOLLARS) == 98


@pytest.mark.parametrize(
    ("rate", "steps", "into", "expected"),
    [
        ("txr_1", [], PERCENT, D("0.0825")),
        ("txr_1", [{"divide": 100}], PERCENT, D("0.0825")),
        ("txr_1", [], NUMBER, D("8.25")),
        ("txr_1", [], DOLLARS, "!wrong_type"),
        ("txr_2", [], PERCENT, 3),
    ],
)
def test_a_stripe_percentage(rate, steps, into, expected):
    invoice = {"tax_rate_id": rate, "default_tax_rates": [{"id": "txr_1", "percentage": D("8.25")}]}
    step = lookup("default_tax_rates", "percentage", default=3)
    assert cell(invoice, "tax_rate_id", [step, *steps], into, STRIPE) == expected


DISCOUNTS = [
    {"code": "ONE", "value": "1.0", "value_type": "percentage"},
    {"code": "FIVE", "value": "5.0", "value_type": "fixed_amount"},
]
ORDER = {
    "currency": "USD", "subtotal_price": "100.00", "discount_applications": DISCOUNTS, "tax": "VAT", "quantity": 2,
    "tax_lines": [{"title": "VAT", "rate": D("0.1")}],
    "price_set": {"presentment_money": {"amount": "46.00", "currency_code": "EUR"}},
}  # fmt: skip


@pytest.mark.parametrize(("code", "expected"), [("ONE", D("0.01")), ("FIVE", "!wrong_type")])
def test_a_shopify_discount(code, expected):
    step = lookup("discount_applications", "value", by="code")
    assert cell(ORDER | {"code": code}, "code", [step], PERCENT, SHOPIFY) == expected


@pytest.mark.parametrize(
    ("path", "steps", "expected"),
    [
        ("subtotal_price", [{"percentOf": {"from": "tax", "steps": [lookup("tax_lines", "rate", by="title")]}}], 10),
        ("subtotal_price", [{"subtract": {"field": "discount_applications[0].value"}}], "!wrong_type"),
        ("subtotal_price", [{"subtract": {"field": "discount_applications[1].value"}}], 95),
        ("discount_applications[*].value", ["sum"], "!wrong_type"),
        ("discount_applications[?@.value_type == 'fixed_amount'].value", ["sum"], 5),
        ("quantity", [{"multiply": {"field": "price_set.presentment_money.amount"}}], MISMATCH),
        ("quantity", [{"multiply": {"field": "subtotal_price"}}], 200),
        ("subtotal_price", ["toCents"], "!wrong_type"),
    ],
)
def test_an_operand_brings_its_unit_too(path, steps, expected):
    assert cell(ORDER, path, steps, DOLLARS, SHOPIFY) == expected


FEE = {"amount": 200, "currency": "USD", "fee_bps": 50, "amount_cents": 20000, "tax_rate": D("0.2"), "cut_pct": "15"}


@pytest.mark.parametrize(
    ("path", "steps", "into", "expected"),
    [
        ("amount", [{"percentOf": {"field": "fee_bps"}}], NUMBER, UNIT),
        ("amount", [{"percentOf": {"from": "fee_bps", "steps": [{"divide": 100}]}}], NUMBER, 1),
        ("amount", [{"percentOf": {"from": "tax_rate", "steps": ["toNumber"]}}], NUMBER, UNIT),
        ("amount", [{"percentOf": {"from": "tax_rate", "steps": [{"multiply": 1}]}}], NUMBER, D("0.4")),
        ("amount_cents", ["toMinorUnits"], NUMBER, UNIT),
        ("amount_cents", [{"money": {"unit": "minor"}}, "toMinorUnits"], NUMBER, 20000),
        ("cut_pct", [{"divide": 2}], PERCENT, UNIT),
        ("cut_pct", [{"divide": 2}, {"divide": 100}], PERCENT, D("0.075")),
    ],
)
def test_and_so_does_a_name(path, steps, into, expected):
    assert cell(FEE, path, steps, into) == expected


def test_a_rate_times_a_price_is_not_in_the_prices_currency():
    order = {"rate": 2, "abroad": {"price": 5, "currency": "EUR"}}
    assert cell(order, "rate", [{"multiply": {"field": "abroad.price"}}], DOLLARS) == 10


@pytest.mark.parametrize(
    ("before", "after", "into", "expected"),
    [
        ([], [], DOLLARS, ["unit_needed"]),
        ([MAJOR], [], NUMBER, ["unit_needed"]),
        ([], [], NUMBER, []),
        ([], [{"multiply": 1}], DOLLARS, []),
        ([], [{"divide": 100}], DOLLARS, []),
    ],
)
def test_an_amount_times_a_field_named_as_a_percentage_has_to_be_scaled(before, after, into, expected):
    field = {"from": "amount", "steps": [*before, {"multiply": {"field": "cut_pct"}}, *after]}
    assert codes(plan_of({"F": field}, schema=table(into))) == expected


RATES = {"id": "r1", "price_cents": 700, "cut_percent": 10, "rate": D("0.2"), "exchange_rate": D("0.9")}


@pytest.mark.parametrize("way", ["lookup", "lookupField"])
@pytest.mark.parametrize(
    ("before", "step", "path", "after", "into", "expected"),
    [
        ([], "add", "price_cents", [], DOLLARS, UNIT),
        ([MAJOR], "add", "price_cents", [], DOLLARS, UNIT),
        ([], "multiply", "price_cents", [], DOLLARS, UNIT),
        ([MAJOR], "multiply", "cut_percent", [], DOLLARS, UNIT),
        ([MAJOR], "multiply", "cut_percent", [{"divide": 100}], DOLLARS, 10),
        ([MAJOR], "percentOf", "cut_percent", [], DOLLARS, 10),
        ([], "percentOf", "rate", [], NUMBER, UNIT),
        ([MAJOR], "multiply", "exchange_rate", [], TEXT, MISMATCH),
    ],
)
def test_an_operand_goes_by_the_name_of_what_is_looked_up(way, before, step, path, after, into, expected):
    found = lookup("rates", path) if way == "lookup" else {way: {"mapping": "rates", "path": path}}
    field = {"from": "total", "steps": [*before, {step: {"from": "ref", "steps": [found]}}, *after]}
    references = GivenReferences(data={("rates", "r1"): SourceData(RATES)})
    data = {"total": 100, "currency": "USD", "ref": "r1", "rates": [RATES]}
    refused = codes(plan_of({"F": field}, schema=table(into)))
    assert (
        f"!{refused[0]}" if refused else outcome(data, field, schema=table(into), references=references)
    ) == expected
