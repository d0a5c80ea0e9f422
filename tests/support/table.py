"""DynamoDB in memory, as far as hookmap uses it, many times faster than moto. A test compares the two."""

import operator
import re
from collections import defaultdict
from decimal import Decimal
from functools import cache

from botocore.exceptions import ClientError

_COMPARISONS = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_INDEXES = {None: ("pk", "sk"), "history": ("hk", "hs"), "open": ("ok", "os")}
_PROJECTED = ("pk", "sk", "summary")
_MAX_ITEM_BYTES = 400 * 1024
_MAX_KEY_BYTES = 2048, 1024
_KEY_LIMITS = [pair for names in _INDEXES.values() for pair in zip(names, _MAX_KEY_BYTES, strict=True)]


def refusal(code, **more):
    return ClientError({"Error": {"Code": code, "Message": code}, **more}, "")


def _plain(typed):
    return None if typed is None else Decimal(typed["N"]) if "N" in typed else next(iter(typed.values()))


@cache
def _alternatives(condition):
    """OR of ANDs, each test as its words."""
    assert not re.search(r"(?<!\w)\([^()]*(\([^()]*\)[^()]*)* OR ", condition), "OR in brackets is not imitated"
    condition = re.sub(r"(\S+) BETWEEN (\S+) AND (\S+)", r"\1 >= \2 AND \1 <= \3", condition)
    return [[re.findall(r"[^\s(),]+", test) for test in either.split(" AND ")] for either in condition.split(" OR ")]


@cache
def _clauses(change):
    """Each as its verb and its words."""
    return [
        (verb, *re.findall(r"[^\s(),=]+", clause))
        for verb, clauses in re.findall(r"(SET|ADD|REMOVE|DELETE) (.*?)(?= (?:SET|ADD|REMOVE|DELETE) |$)", change)
        for clause in re.split(r",(?![^(]*\))", clauses)
    ]


class _Expressions:
    def __init__(self, request, item):
        self._names = request.get("ExpressionAttributeNames", {})
        self._values = request.get("ExpressionAttributeValues", {})
        self._item = item

    def hold(self, condition):
        return any(all(self._holds(*test) for test in tests) for tests in _alternatives(condition))

    def _holds(self, *words):
        match words:
            case ("attribute_exists" | "attribute_not_exists" as test, name):
                return (self._read(name) is None) == (test == "attribute_not_exists")
            case ("begins_with", name, start):
                return (text := _plain(self._read(name))) is not None and text.startswith(_plain(self._read(start)))
            case (left, sign, right):
                left, right = _plain(self._read(left)), _plain(self._read(right))
                return sign == "<>" if left is None else _COMPARISONS[sign](left, right)
        raise AssertionError(f"{words} is not imitated")

    def _read(self, word):
        return self._values[word] if word[0] == ":" else self._item.get(self._names[word])

    def updated(self, change):
        item = dict(self._item)
        for verb, name, *words in _clauses(change):
            item[self._names[name]] = self._value(verb, name, *words)
        return {name: value for name, value in item.items() if value is not None}

    def _value(self, *words):
        match words:
            case ("REMOVE", _):
                return None
            case ("SET", _, value):
                return self._read(value)
            case ("SET", _, "if_not_exists", name, value):
                return self._read(name) or self._read(value)
            case ("SET", _, left, "+", right) | ("ADD", left, right):
                held, added = _plain(self._read(left)), _plain(self._read(right))
                if isinstance(added, list):
                    return {"SS": sorted({*(held or ()), *added})}
                return {"N": str((held or 0) + added)}
            case ("DELETE", name, removed):
                left = set(_plain(self._read(name)) or ()) - set(_plain(self._read(removed)))
                return {"SS": sorted(left)} if left else None
        raise AssertionError(f"{words} is not imitated")


class MemoryTable:
    """Each method takes and returns what boto3's does."""

    def __init__(self):
        self.items = {}
        self._partitions = defaultdict(dict)

    def get_item(self, Key, **_):
        return {"Item": item} if (item := self.items.get(_key(Key))) else {}

    def batch_get_item(self, RequestItems, **_):
        ((table, request),) = RequestItems.items()
        keys = [_key(key) for key in request["Keys"]]
        assert len(set(keys)) == len(keys) <= 100
        return {"Responses": {table: [self.items[key] for key in keys if key in self.items]}}

    def put_item(self, Item, **request):
        return self._write(_key(Item), request, lambda held: Item)

    def delete_item(self, Key, **request):
        return self._write(_key(Key), request, lambda held: None)

    def update_item(self, Key, UpdateExpression, **request):
        return self._write(_key(Key), request, lambda held: _Expressions(request, held | Key).updated(UpdateExpression))

    def transact_write_items(self, TransactItems, **_):
        parts = [part for item in TransactItems for part in item.items()]
        keys = [_key(request.get("Item") or request["Key"]) for _, request in parts]
        assert len(set(keys)) == len(keys) <= 100
        allowed = [self._allows(key, request) for key, (_, request) in zip(keys, parts, strict=True)]
        if not all(allowed):
            reasons = [{"Code": "None" if one else "ConditionalCheckFailed"} for one in allowed]
            raise refusal("TransactionCanceledException", CancellationReasons=reasons)
        for kind, request in parts:
            if kind != "ConditionCheck":
                getattr(self, f"{kind.lower()}_item")(**request)
        return {}

    def batch_write_item(self, RequestItems, **_):
        (requests,) = RequestItems.values()
        keys = [_key(*part.values()) for request in requests for part in request.values()]
        assert len(set(keys)) == len(keys) <= 25
        for request in requests:
            if "PutRequest" in request:
                self.put_item(**request["PutRequest"])
            else:
                self.delete_item(**request["DeleteRequest"])
        return {"UnprocessedItems": {}}

    def scan(self, Limit=None, ExclusiveStartKey=None, FilterExpression=None, **request):
        assert not request.keys() & {"IndexName", "Segment", "ProjectionExpression"}, "not imitated"
        keys = sorted(key for key in self.items if not ExclusiveStartKey or key > _key(ExclusiveStartKey))
        page = [self.items[key] for key in keys[:Limit]]
        items = [item for item in page if not FilterExpression or _Expressions(request, item).hold(FilterExpression)]
        if len(page) == len(keys):
            return {"Items": items}
        return {"Items": items, "LastEvaluatedKey": {name: page[-1][name] for name in ("pk", "sk")}}

    def query(self, KeyConditionExpression, IndexName=None, ScanIndexForward=True, Limit=None, **request):
        assert not request.keys() & {"FilterExpression", "ProjectionExpression", "Select"}, "not imitated"
        hashed, ranged = _INDEXES[IndexName]
        partition = request["ExpressionAttributeValues"][KeyConditionExpression.split()[2]]["S"]

        def place(item):
            return item[ranged]["S"], *_key(item)

        found = self._partitions[IndexName, partition].values()
        found = [item for item in found if _Expressions(request, item).hold(KeyConditionExpression)]
        if start := request.get("ExclusiveStartKey"):
            beyond = operator.gt if ScanIndexForward else operator.lt
            found = [item for item in found if beyond(place(item), place(start))]
        page = sorted(found, key=place, reverse=not ScanIndexForward)[:Limit]
        if IndexName:
            page = [{name: item[name] for name in (*_PROJECTED, hashed, ranged) if name in item} for item in page]
        if len(page) == len(found):
            return {"Items": page}
        return {"Items": page, "LastEvaluatedKey": {name: page[-1][name] for name in ("pk", "sk", hashed, ranged)}}

    def _allows(self, key, request):
        condition = request.get("ConditionExpression")
        return not condition or _Expressions(request, self.items.get(key, {})).hold(condition)

    def _write(self, key, request, change):
        held = self.items.get(key, {})
        if not self._allows(key, request):
            return_old = held and request.get("ReturnValuesOnConditionCheckFailure") == "ALL_OLD"
            raise refusal("ConditionalCheckFailedException", **({"Item": held} if return_old else {}))
        item = change(held)
        if item and not _is_valid(item):
            raise refusal("ValidationException")
        for container in self._containers(held):
            del container[key]
        for container in self._containers(item):
            container[key] = item
        returned = {"NONE": None, "ALL_OLD": held, "ALL_NEW": item}[request.get("ReturnValues", "NONE")]
        return {"Attributes": returned} if returned else {}

    def _containers(self, item):
        if item:
            yield self.items
            for index, (hashed, ranged) in _INDEXES.items():
                if hashed in item and ranged in item:
                    yield self._partitions[index, item[hashed]["S"]]


def _key(item):
    partition, sort = item["pk"]["S"], item["sk"]["S"]
    if not (0 < len(partition.encode()) <= _MAX_KEY_BYTES[0] and 0 < len(sort.encode()) <= _MAX_KEY_BYTES[1]):
        raise refusal("ValidationException")
    return partition, sort


def _is_valid(item):
    """DynamoDB refuses an empty set, an empty or long index key, and a large item."""
    values = {name: next(iter(typed.values())) for name, typed in item.items()}
    return (
        [] not in values.values()
        and all(0 < _size(values[name]) <= most for name, most in _KEY_LIMITS if name in values)
        and sum(len(name) + _size(value) for name, value in values.items()) <= _MAX_ITEM_BYTES
    )


def _size(value):
    if isinstance(value, list):
        return sum(map(_size, value))
    return len(value.encode() if isinstance(value, str) else value)
