"""What the name of a field says of the number in it, where its source says nothing.

Only a name with one reading counts: an hourly `rate` is money, and so is `revenue_30_days`.
"""

import re
from functools import lru_cache
from itertools import pairwise

from hookmap.model.names import split_words
from hookmap.transforms.number.currency import iso_exponents

_AMOUNTS = {
    "amount", "balance", "budget", "cents", "charge", "cost", "discount", "discounts", "fee", "fees", "gross", "net",
    "paid", "price", "revenue", "sales", "spend", "spent", "subtotal", "tax", "value",
}  # fmt: skip
_COUNTS = {"by", "count", "qty", "quantity"}
_COUNTED = {
    "attendees", "days", "grams", "guests", "hours", "installments", "items", "licenses", "members", "minutes",
    "months", "nights", "people", "seats", "units", "users", "weeks", "weight", "years",
}  # fmt: skip
_PERCENT = {"pct", "percent", "percentage"}
_TAXES = {"commission", "discount", "gst", "interest", "tax", "vat"}
_WORDS_BEFORE_CODES = {"all", "bob", "btn", "cup", "kgs", "mop", "sos", "svc", "top"}
_CODES_AFTER_AN_AMOUNT = {"amd", "cop", "gel", "mad", "pen", "php", "ron", "rub", "try"}
_WITHIN_AN_AMOUNTS_NAME = re.compile("amount|price|total|cost|fee|tax|balance|value", re.IGNORECASE).search


@lru_cache(maxsize=1024)
def words_of(path: str) -> tuple[str, ...]:
    """Of the path's last name."""
    return tuple(word.lower() for word in split_words(path.rpartition(".")[2])) or ("",)


def names_an_amount(path: str) -> bool:
    return words_of(path)[-1] in _AMOUNTS | {"total"}


@lru_cache(maxsize=1024)
def may_name_an_amount(name: str) -> bool:
    """Generous, for a check that can only refuse."""
    return bool(_WITHIN_AN_AMOUNTS_NAME(name) or _AMOUNTS.intersection(words_of(name)) or currency_in_name(name))


@lru_cache(maxsize=1024)
def currency_in_name(name: str) -> str | None:
    """USD for `total_usd`. A code that is also a word counts in `total_ALL` and `amount_try`, but not `first_try`."""
    codes = _codes_in(name)
    return codes.pop() if len(codes) == 1 else None


def _codes_in(name: str) -> set[str]:
    def is_code(word: str, before: str) -> bool:
        if word.isupper() and not name.isupper():
            return True
        if word.lower() in _CODES_AFTER_AN_AMOUNT:
            return names_an_amount(before)
        return word.lower() not in _WORDS_BEFORE_CODES

    pairs = pairwise(["", *split_words(name)])
    return {word.upper() for before, word in pairs if word.upper() in iso_exponents() and is_code(word, before)}


def names_a_count(path: str) -> bool:
    words = words_of(path)
    return words[-1] in _COUNTS or (words[-1] in _COUNTED and not _AMOUNTS.intersection(words))


@lru_cache(maxsize=1024)
def says_minor_units(path: str) -> bool:
    """Such as `total_cents` or `amount_minor_units`, but not `minor_fee` or `num_minor`."""
    *before, last = [word for word in words_of(path) if word not in ("in", "units")] or [""]
    return last in ("cents", "micros") or (last == "minor" and names_an_amount("_".join(before)))


def says_percent(path: str) -> bool:
    return not _PERCENT.isdisjoint(words_of(path))


def says_basis_points(path: str) -> bool:
    words = words_of(path)
    return words[-1] == "bps" or words[-2:] == ("basis", "points")


def names_a_percentage(path: str) -> bool:
    return says_percent(path) or (words_of(path)[-1] == "rate" and not _TAXES.isdisjoint(_all_words(path)))


@lru_cache(maxsize=1024)
def names_an_exchange_rate(path: str) -> bool:
    """Such as `fx_rate`, `exchange_rate.value` or `eur_usd`, but not `fx_fee`."""
    name, words = path.rpartition(".")[2], set(_all_words(path))
    if names_an_amount(name) and len(words_of(name)) > 1:
        return False
    is_rate = bool({"rate", "rates"} & words and {"exchange", "currency"} & words)
    return is_rate or "fx" in words or len(_codes_in(name)) > 1


@lru_cache(maxsize=1024)
def names_no_money(path: str) -> bool:
    is_measure = words_of(path)[-1] in ("factor", "ratio")
    return is_measure or names_a_count(path) or names_a_percentage(path) or names_an_exchange_rate(path)


def _all_words(path: str) -> tuple[str, ...]:
    return words_of(path.replace(".", " "))
