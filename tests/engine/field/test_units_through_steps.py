"""Cents stay cents, and an amount stays in its currency, until a step says otherwise."""

from dataclasses import replace
from decimal import Decimal as D

import pytest

from hookmap.model.event import Dialect
from hookmap.sources import source_for
from hookmap.sources.kit.declared import meaning_reader
from tests.support.engine import STRIPE, column, outcome, plan_of, table

CENTS = Dialect(money_unit="minor", meaning=meaning_reader({"minorUnits": ["total", "total_jpy", "payout_amount"]}))
MAJOR = Dialect(money_unit="major")
TEXT, MONEY, NUMBER = (column("F", type) for type in ("text", "money", "number"))
DOLLARS, EUROS, YEN = (column("F", "number", currency=symbol) for symbol in "$€¥")
UNIT, MISMATCH = "!unit_needed", "!currency_mismatch"
STRIP = {"toNumber": {"stripCurrency": True}}
IN_CENTS = {
    "currency": "USD", "total": 5000, "shipping": 300, "tip": 100, "discount": 0, "typed": "12.50", "quantity": 2,
    "unit_price": 700, "exchange_rate": 150, "lines": [{"price": 700, "quantity": 2}], "fees": [100, 200],
    "total_jpy": 7500, "payout_amount": 4600, "payout_currency": "EUR",
}  # fmt: skip
ORDER = {
    "currency": "EUR", "total": 100, "shipping": 5, "exchange_rate": D("1.08"), "eur_usd": D("1.08"), "total_usd": 108,
    "amount_jpy": 16000, "settlement_amount": 108, "settlement_currency": "USD", "base_amount": 108,
    "base_currency": "USD", "converted_amount": 108, "fx_fee": 2, "quantity": 2, "dollars": "$5", "euros": "€5",
}  # fmt: skip


def by(step, path, **rest):
    return {step: {"field": path, **rest}}


def nested(path, *steps):
    return {"from": path, "steps": list(steps)}


def money(currency=None, unit="major"):
    return {"money": {"unit": unit, "currency": currency}}


def cell(data, path, steps, into, dialect):
    return outcome(data, nested(path, *steps), schema=table(into), dialect=dialect)


RATE = by("multiply", "exchange_rate")


@pytest.mark.parametrize(
    ("path", "steps", "expected"),
    [
        ("shipping", [{"round": 2}], UNIT),
        ("shipping", [{"multiply": 2}], UNIT),
        ("shipping", [{"divide": 7}], UNIT),
        ("shipping", [{"percentOf": 10}], UNIT),
        ("shipping", [RATE], UNIT),
        ("shipping", [by("add", "total")], UNIT),
        ("shipping", [by("add", "tip")], UNIT),
        ("shipping", [{"divide": 100}, by("add", "tip")], UNIT),
        ("total", ["toNumber", by("add", "shipping")], UNIT),
        ("typed", [by("add", "shipping")], UNIT),
        ("discount", [by("add", "shipping")], UNIT),
        ("quantity", [by("multiply", "unit_price")], UNIT),
        ("fees", ["sum"], UNIT),
        ("lines", [{"each": nested("price", by("multiply", "quantity"))}, "sum"], UNIT),
        ("shipping", [{"divide": 100}], 3),
        ("shipping", [{"multiply": 2}, {"multiply": D("0.01")}, {"round": 2}], 6),
        ("shipping", [{"divide": 10}, {"divide": 10}], 3),
        ("shipping", [{"divide": 1200}], D("0.25")),
        ("shipping", [{"divide": 100}, by("add", "total")], 53),
        ("shipping", [{"divide": 100}, by("add", "tip", unit="minor")], 4),
        ("shipping", [money(unit="minor"), by("add", "total")], 53),
        ("shipping", [by("add", "tip"), {"divide": 100}], 4),
        ("discount", [by("add", "shipping"), {"divide": 100}], 3),
        ("shipping", [{"multiply": 2}, money(unit="minor"), "toNumber"], 6),
        ("total", ["toNumber", {"multiply": 2}], 100),
        ("quantity", [{"multiply": 15}], 30),
        ("quantity", [by("multiply", "typed")], 25),
        ("quantity", [by("multiply", "total"), "toNumber"], 100),
        ("fees", ["count", {"multiply": 15}], 30),
        ("lines", [{"each": nested("price", {"divide": 100})}, "sum"], 7),
    ],
)
def test_arithmetic_leaves_cents_as_cents(path, steps, expected):
    assert cell(IN_CENTS, path, steps, DOLLARS, CENTS) == expected


@pytest.mark.parametrize(
    ("path", "steps", "expected"),
    [
        ("shipping", [], 300),
        ("shipping", [{"multiply": 2}], 600),
        ("shipping", [by("add", "total")], 5300),
        ("total", [by("add", "shipping")], 5300),
    ],
)
def test_yen_are_the_same_in_either_unit(path, steps, expected):
    assert cell(IN_CENTS | {"currency": "JPY"}, path, steps, YEN, CENTS) == expected


@pytest.mark.parametrize(("path", "expected"), [("total_jpy", "¥7,500"), ("payout_amount", "€46.00")])
def test_declared_cents_are_in_their_own_currency(path, expected):
    assert cell(IN_CENTS, path, [], TEXT, CENTS) == expected


@pytest.mark.parametrize(
    ("steps", "into", "expected"),
    [
        ([RATE, money()], TEXT, MISMATCH),
        ([by("multiply", "eur_usd"), money()], TEXT, MISMATCH),
        ([RATE], MONEY, MISMATCH),
        ([RATE, "toMinorUnits"], NUMBER, MISMATCH),
        ([RATE], EUROS, MISMATCH),
        ([money(), RATE], EUROS, MISMATCH),
        ([RATE, money()], EUROS, MISMATCH),
        ([RATE], DOLLARS, 108),
        ([money(), RATE], DOLLARS, 108),
        ([RATE, money()], DOLLARS, 108),
        ([RATE, money()], NUMBER, 108),
        ([RATE, money("USD")], TEXT, "$108.00"),
        ([RATE, money("EUR")], EUROS, 108),
        ([RATE, by("add", "total_usd")], DOLLARS, 216),
        ([{"multiply": D("1.19")}, money()], TEXT, "€119.00"),
    ],
)
def test_an_exchange_rate_takes_an_amount_out_of_its_currency(steps, into, expected):
    assert cell(ORDER, "total", steps, into, MAJOR) == expected


def test_a_rate_of_one_leaves_the_currency():
    at_home = ORDER | {"exchange_rate": D("1.0")}
    assert cell(at_home, "total", [RATE], EUROS, MAJOR) == 100
    assert cell(at_home, "total", [money(), RATE], TEXT, MAJOR) == "€100.00"


def test_amounts_in_several_currencies_are_totalled_after_their_rates():
    lines = [{"price": 10, "currency": "USD", "fx_rate": 1}, {"price": 300, "currency": "JPY", "fx_rate": D("0.01")}]
    steps = [{"each": nested("price", by("multiply", "fx_rate"))}, "sum"]
    assert cell({"lines": lines}, "lines", steps, DOLLARS, MAJOR) == 13


@pytest.mark.parametrize(
    ("path", "steps", "into", "expected"),
    [
        ("amount_jpy", [money()], TEXT, "¥16,000"),
        ("total_usd", [], MONEY, {"amount": 108, "currency": "USD"}),
        ("total_usd", [by("multiply", "quantity"), money()], TEXT, "$216.00"),
        ("amount_jpy", [], EUROS, MISMATCH),
        ("amount_jpy", [], YEN, 16000),
        ("total", [by("add", "amount_jpy")], NUMBER, MISMATCH),
        ("shipping", [by("add", "amount_jpy")], NUMBER, MISMATCH),
        ("total_usd", [by("add", "settlement_amount")], DOLLARS, 216),
        ("amount_jpy", [{"multiply": D("0.006")}], EUROS, 96),
        ("amount_jpy", [{"multiply": D("0.006")}, money()], TEXT, MISMATCH),
        ("amount_jpy", [{"multiply": D("0.006")}, money("EUR")], TEXT, "€96.00"),
        ("total", [{"add": nested("amount_jpy", {"multiply": D("0.006")}, money("EUR"))}], EUROS, 196),
        ("total", [{"multiply": D("1.08")}, money("USD"), by("add", "total_usd")], DOLLARS, 216),
        ("total", [{"divide": 12}], DOLLARS, MISMATCH),
        ("total", [{"multiply": 12}], EUROS, 1200),
        ("total", [{"multiply": 150}], YEN, 15000),
        ("settlement_amount", [], EUROS, MISMATCH),
        ("base_amount", [], EUROS, MISMATCH),
        ("base_amount", [], DOLLARS, 108),
        ("converted_amount", [], DOLLARS, 108),
        ("exchange_rate", [], DOLLARS, D("1.08")),
        ("fx_fee", [], DOLLARS, MISMATCH),
        ("dollars", [STRIP, {"add": nested("euros", STRIP)}], DOLLARS, MISMATCH),
        ("dollars", [STRIP, {"add": nested("dollars", STRIP)}], DOLLARS, 10),
        ("total", [money(), {"add": nested("dollars", STRIP)}], NUMBER, MISMATCH),
        ("dollars", [STRIP, money()], TEXT, MISMATCH),
        ("euros", [STRIP, money()], TEXT, "€5.00"),
    ],
)
def test_an_amounts_own_currency_comes_before_the_one_beside_it(path, steps, into, expected):
    assert cell(ORDER, path, steps, into, MAJOR) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("total_all", "EUR"), ("amount_top", "EUR"), ("price_cup", "EUR"), ("first_try", "EUR"), ("fee_svc", "EUR"),
        ("amount_try", "TRY"), ("total_ALL", "ALL"), ("mrrUsd", "USD"), ("usd_amount", "USD"), ("TOTAL_GBP", "GBP"),
    ],
)  # fmt: skip
def test_a_word_is_not_taken_for_a_currency(name, expected):
    assert cell({"currency": "EUR", name: 5}, name, [], MONEY, MAJOR) == {"amount": 5, "currency": expected}


@pytest.mark.parametrize("step", [{"divide": 100}, {"multiply": D("0.01")}])
@pytest.mark.parametrize(("code", "expected"), [("USD", 49), ("jpy", "!money_divided"), ("KWD", "!money_divided")])
def test_a_hundredth_undoes_minor_units_only_in_a_currency_with_two_decimals(step, code, expected):
    assert cell({"currency": code, "price": 4900}, "price", [step], NUMBER, CENTS) == expected


@pytest.mark.parametrize(("steps", "expected"), [([], UNIT), ([{"divide": 100}], 49), ([money(unit="minor")], 49)])
def test_a_name_that_says_cents_needs_a_unit_from_any_source(steps, expected):
    assert cell({"currency": "USD", "total_cents": 4900}, "total_cents", steps, DOLLARS, Dialect()) == expected


def test_money_times_a_known_percentage_has_to_be_scaled():
    path, invoice = "discount.coupon.percent_off", {"currency": "usd", "subtotal": 12000}
    invoice["discount"] = {"coupon": {"percent_off": 25}}
    (problem,) = plan_of({"F": nested("subtotal", by("multiply", path))}, dialect=STRIPE).problems
    assert (problem.code, problem.fix) == ("unit_needed", f"use {{percentOf: {{field: {path}}}}}")
    for steps in ([by("percentOf", path)], [by("multiply", path), {"divide": 100}]):
        assert cell(invoice, "subtotal", steps, NUMBER, STRIPE) == 30


@pytest.mark.parametrize(
    ("steps", "expected"), [([{"multiply": 100}], UNIT), ([{"multiply": 100}, "round", {"divide": 100}], D("0.25"))]
)
def test_a_percent_field_takes_no_ratio_that_was_multiplied_by_a_hundred(steps, expected):
    assert cell({"share": D("0.251")}, "share", steps, column("F", "number", percent=True), MAJOR) == expected


@pytest.mark.parametrize(
    ("path", "steps", "dialect", "expected"),
    [
        ("total_cents", [], Dialect(), UNIT),
        ("total_cents", ["toNumber"], Dialect(), UNIT),
        ("total_cents", [{"divide": 100}], Dialect(), 49),
        ("shipping", [], CENTS, UNIT),
        ("shipping", [], MAJOR, 300),
        ("shipping", [money(unit="minor")], CENTS, 3),
        ("typed", [], CENTS, D("12.50")),
        ("quantity", [], CENTS, 2),
        ("quantity", [by("multiply", "unit_price")], CENTS, UNIT),
        ("extra", [{"jsonPath": "$.shipping"}], CENTS, UNIT),
        ("extra", [{"jsonPath": "$.shipping"}], MAJOR, 300),
        ("extra", [{"jsonPath": "$.tip_cents"}], MAJOR, UNIT),
        ("extra", [{"jsonPath": "$.shipping"}, {"divide": 100}], CENTS, 3),
        ("extra", [{"jsonPath": "$.shipping"}, money(unit="minor")], CENTS, 3),
        ("extra", [{"jsonPath": "$.fees"}, "sum"], CENTS, UNIT),
        ("extra", [{"jsonPath": "$.fees"}, "count"], CENTS, 2),
        ("extra", [{"jsonPath": "$.seats"}], CENTS, 4),
        ("packed", ["parseJson", {"jsonPath": "$.tip_cents"}], MAJOR, UNIT),
    ],
)
def test_cents_need_a_unit_as_text_and_after_a_pick_too(path, steps, dialect, expected):
    as_text = {"total_cents": "4900", "shipping": "300", "typed": "12.50", "quantity": "2", "unit_price": "700"}
    extra = {"shipping": 300, "tip_cents": 100, "fees": [100, 200], "seats": 4}
    data = {"currency": "USD", **as_text, "extra": extra, "packed": '{"tip_cents": 100}'}
    assert cell(data, path, steps, DOLLARS, dialect) == expected


def test_a_hundredth_of_yen_as_text_is_refused():
    assert cell({"currency": "JPY", "price": "4900"}, "price", [{"divide": 100}], NUMBER, CENTS) == "!money_divided"


NAMED = {
    "currency": "USD", "total": D("49.5"), "total_cents": 4900, "tip_cents": 500, "off_percent": 15,
    "items": [{"price_cents": 100, "quantity": 2}], "cart": '[{"amount_cents": 4900}]', "typed_cents": "500",
    "prices": {"shop": {"amount": "5.00", "currency": "USD"}, "buyer": {"amount": "4.50", "currency": "EUR"}},
    "packed": '{"amount": "12.50", "currency": "eur"}', "cost_micros": 10**6,
}  # fmt: skip
HUNDREDTH = {"divide": 100}


@pytest.mark.parametrize(
    ("path", "steps", "expected"),
    [
        ("cost_micros", [], UNIT),
        ("cost_micros", [{"divide": 10**6}], 1),
        ("cart", ["parseJson", {"each": "amount_cents"}, "sum"], UNIT),
        ("cart", ["parseJson", {"each": nested("amount_cents", HUNDREDTH)}, "sum"], 49),
        ("items", [{"each": nested("quantity", by("multiply", "price_cents"))}, "sum"], UNIT),
        ("items", [{"each": nested("quantity", by("multiply", "price_cents"))}, "sum", HUNDREDTH], 2),
        ("total_cents", [HUNDREDTH, by("add", "tip_cents")], UNIT),
        ("total_cents", [by("add", "tip_cents"), HUNDREDTH], 54),
        ("total", [by("add", "tip_cents")], UNIT),
        ("total", [money(), by("add", "tip_cents")], UNIT),
        ("total", [money(), by("add", "tip_cents", unit="minor")], D("54.5")),
        ("total", [money(), {"add": nested("tip_cents", HUNDREDTH)}], D("54.5")),
        ("total_cents", [by("multiply", "off_percent"), HUNDREDTH], UNIT),
        ("total_cents", [by("multiply", "off_percent"), HUNDREDTH, HUNDREDTH], D("7.35")),
        ("total_cents", [by("multiply", "off_percent"), {"divide": 10_000}], D("7.35")),
        ("typed_cents", [{"replace": {"pattern": ","}}, "toNumber"], UNIT),
        ("prices", [{"jsonPath": "buyer.amount"}], MISMATCH),
        ("prices", [{"jsonPath": "shop.amount"}], 5),
        ("packed", ["parseJson", {"jsonPath": "amount"}], MISMATCH),
    ],
)
def test_what_a_name_or_a_neighbour_says_holds_through_other_steps(path, steps, expected):
    assert cell(NAMED, path, steps, DOLLARS, Dialect()) == expected


@pytest.mark.parametrize("sender", ["chargebee", "checkoutcom", "close", "lemonsqueezy", "razorpay", "square"])
def test_a_sender_whose_unit_is_not_confirmed_needs_the_mapping_to_say(sender):
    dialect = replace(source_for({"type": sender}).dialect, record=lambda _: "$", key=lambda _: ())
    data = {"currency": "USD", "total": 1199}
    assert [cell(data, "total", steps, DOLLARS, dialect) for steps in ([], [money(unit="minor")])] == [UNIT, D("11.99")]


COUPON = {"currency": "usd", "total": 10800, "discount": {"coupon": {"percent_off": 25}}, "metadata": {"pct": "15"}}
OFF, PERCENT = "discount.coupon.percent_off", column("F", "number", percent=True)


@pytest.mark.parametrize(
    ("spec", "into", "expected"),
    [
        (nested("total", {"percentOf": nested(OFF, HUNDREDTH)}), DOLLARS, 27),
        (OFF, DOLLARS, "!wrong_type"),
        (nested("metadata.pct", {"atMost": 50}), PERCENT, UNIT),
        ({"template": "{metadata.pct}"}, PERCENT, UNIT),
        ({"value": 100, "steps": [by("subtract", OFF)]}, PERCENT, UNIT),
        ({"value": 100, "steps": [by("subtract", OFF), HUNDREDTH]}, PERCENT, D("0.75")),
        ({"value": 3}, PERCENT, 3),
        ({"from": "missing", "default": 3}, PERCENT, 3),
        ({"cases": [{"when": [{"field": "total", "op": "isNotEmpty"}], "value": 3}]}, PERCENT, 3),
    ],
)
def test_a_percentage_is_not_mistaken_for_a_fraction_or_an_amount(spec, into, expected):
    assert outcome(COUPON, spec, schema=table(into), dialect=STRIPE) == expected


def test_a_factor_in_percent_is_refused_as_a_nested_value_too():
    plan = plan_of({"F": nested("total", {"multiply": {"from": OFF, "default": 0}})}, dialect=STRIPE)
    assert [problem.code for problem in plan.problems] == ["unit_needed"]


PERCENT = column("F", "number", percent=True)
FREE_IS_ZERO = {"lookup": {"mapping": {"free": 0, "flat": 5}, "onMissing": "keep"}}


@pytest.mark.parametrize(
    ("path", "steps", "into", "expected"),
    [
        ("total", ["toMinorUnits"], DOLLARS, "!wrong_type"),
        ("total", ["toMinorUnits", {"add": 30}], DOLLARS, "!wrong_type"),
        ("total", ["toMinorUnits", {"add": 30}, {"divide": 100}], DOLLARS, D("50.3")),
        ("total", ["toMinorUnits", money(unit="minor")], DOLLARS, 50),
        ("total", ["toMinorUnits"], NUMBER, 5000),
        ("total_jpy", ["toMinorUnits"], YEN, 7500),
    ],
)
def test_a_count_of_cents_that_a_step_has_made_is_no_amount(path, steps, into, expected):
    assert cell(IN_CENTS, path, steps, into, CENTS) == expected
    case = {"cases": [{"when": [{"field": "quantity", "op": "equals", "value": 2}], **nested(path, *steps)}]}
    assert outcome(IN_CENTS, case, schema=table(into), dialect=CENTS) == expected


@pytest.mark.parametrize(
    ("value", "later", "into", "expected"),
    [
        (300, [], DOLLARS, UNIT),
        ("flat", [], DOLLARS, 5),
        (300, [{"divide": 100}], DOLLARS, 3),
        (300, [], NUMBER, 300),
        (25, [], PERCENT, UNIT),
        ("flat", [], PERCENT, 5),
    ],
)
def test_what_a_lookup_keeps_has_the_unit_that_it_came_with(value, later, into, expected):
    assert cell(IN_CENTS | {"shipping": value}, "shipping", [FREE_IS_ZERO, *later], into, CENTS) == expected


@pytest.mark.parametrize(
    ("data", "steps", "expected"),
    [
        ({"change": 25}, [{"multiply": -1}], UNIT),
        ({"change": D("0.25")}, [{"multiply": -1}], D("-0.25")),
        ({"change": 25}, [{"multiply": -1}, {"divide": 100}], D("-0.25")),
        ({"fee_bps": 1}, [], UNIT),
        ({"fee_bps": 250}, [{"divide": 100}], UNIT),
        ({"feeBasisPoints": 250}, [{"divide": 100}], UNIT),
        ({"fee_bps": 250}, [{"divide": 10000}], D("0.025")),
        ({"fee_bps": 250}, [{"divide": 100}, {"multiply": D("0.01")}], D("0.025")),
        ({"fee_bps": 0}, [], 0),
    ],
)
def test_a_sign_or_basis_points_do_not_make_a_fraction(data, steps, expected):
    assert cell(data, *data, steps, PERCENT, MAJOR) == expected
