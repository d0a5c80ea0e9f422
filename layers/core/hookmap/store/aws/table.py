"""The DynamoDB table, with plain Python values. `#name` in an expression is the attribute, `:name` the argument."""

import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from botocore.exceptions import ClientError

from hookmap.store.aws.clients import Aws, error_code
from hookmap.store.formats import FORMAT, require_known

Item = dict[str, Any]
Key = tuple[str, str]
"""Partition and sort key."""

ONLY = "-"
"""The sort key of an item that has its partition to itself."""


class ConditionError(Exception):
    def __init__(self, current: Item | None) -> None:
        super().__init__("the item is not as the condition expects")
        self.current = current


def _encode(value: Any) -> dict[str, Any]:
    if isinstance(value, str):
        return {"S": value}
    if isinstance(value, bytes):
        return {"B": value}
    if isinstance(value, set | frozenset):
        return {"SS": sorted(value)}
    return {"N": str(round(value, 3))}


def _decode(typed: Mapping[str, Any]) -> Any:
    ((kind, value),) = typed.items()
    if kind == "N":
        return float(value) if "." in value else int(value)
    return set(value) if kind == "SS" else value


def _item(typed: Mapping[str, Any]) -> Item:
    item = {name: _decode(value) for name, value in typed.items()}
    require_known(item.get("format", FORMAT))
    return item


def _key(key: Key) -> dict[str, Any]:
    return {"pk": {"S": key[0]}, "sk": {"S": key[1]}}


def _whole(key: Key, item: Item) -> dict[str, Any]:
    present = {name: _encode(value) for name, value in item.items() if value is not None}
    return {**present, **_key(key), "format": _encode(FORMAT)}


@lru_cache(maxsize=256)
def _placeholders(text: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    return tuple(re.findall(r"#(\w+)", text)), tuple(re.findall(r":(\w+)", text))


def _expressions(values: Mapping[str, Any], **expressions: str | None) -> dict[str, Any]:
    given: dict[str, Any] = {name: text for name, text in expressions.items() if text}
    names, arguments = _placeholders(" ".join(given.values()))
    if names:
        given["ExpressionAttributeNames"] = {f"#{name}": name for name in names}
    if arguments:
        given["ExpressionAttributeValues"] = {f":{name}": _encode(values[name]) for name in arguments}
    return given


class Table:
    """Reads are consistent, except through an index. A condition that does not hold raises `ConditionError`."""

    def __init__(self, aws: Aws) -> None:
        self._aws = aws
        self.name = aws.env["TABLE"]

    def get(self, key: Key) -> Item | None:
        found = self._aws.dynamodb.get_item(TableName=self.name, Key=_key(key), ConsistentRead=True).get("Item")
        return _item(found) if found else None

    def get_many(self, keys: Iterable[Key]) -> dict[Key, Item]:
        wanted: list[Any] = [_key(key) for key in dict.fromkeys(keys)]
        found: dict[Key, Item] = {}
        while wanted:
            asked, wanted = wanted[-100:], wanted[:-100]
            reply = self._aws.dynamodb.batch_get_item(RequestItems={self.name: {"Keys": asked, "ConsistentRead": True}})
            found.update({(item["pk"], item["sk"]): item for item in map(_item, reply["Responses"].get(self.name, []))})
            if throttled := reply.get("UnprocessedKeys", {}).get(self.name):
                wanted.extend(throttled["Keys"])
                time.sleep(0.05)
        return found

    def put_many(self, items: Mapping[Key, Item]) -> None:
        """With no condition, which this call cannot take."""
        self._write_many([{"PutRequest": {"Item": _whole(key, item)}} for key, item in items.items()])

    def delete_many(self, keys: Iterable[Key]) -> None:
        self._write_many([{"DeleteRequest": {"Key": _key(key)}} for key in keys])

    def _write_many(self, requests: list[Any]) -> None:
        while requests:
            sent, requests = requests[-25:], requests[:-25]
            reply = self._aws.dynamodb.batch_write_item(RequestItems={self.name: sent})
            if throttled := reply.get("UnprocessedItems", {}).get(self.name):
                requests.extend(throttled)
                time.sleep(0.05)

    def replace(self, key: Key, item: Item, condition: str, /, **values: Any) -> Item:
        """Gives the item as it was."""
        expressions = _expressions(values, ConditionExpression=condition)
        return _item(self._write("put_item", Item=_whole(key, item), ReturnValues="ALL_OLD", **expressions))

    def put(self, key: Key, item: Item, condition: str | None = None, /, **values: Any) -> None:
        self._write("put_item", Item=_whole(key, item), **_expressions(values, ConditionExpression=condition))

    def put_new(self, key: Key, item: Item) -> Item | None:
        """The item that is there already, if any; else None."""
        try:
            self.put(key, item, "attribute_not_exists(#pk)")
        except ConditionError as error:
            return error.current
        return None

    def update(self, key: Key, change: str, condition: str | None = None, /, **values: Any) -> Item:
        """`change` starts with SET. Gives the item as it was."""
        change = change.replace("SET ", "SET #format = :format, ", 1)
        expressions = _expressions({**values, "format": FORMAT}, UpdateExpression=change, ConditionExpression=condition)
        return _item(self._write("update_item", Key=_key(key), ReturnValues="ALL_OLD", **expressions))

    def expire(self, key: Key, at: float) -> None:
        """Unless it is gone, or is to expire already."""
        with suppress(ConditionError):
            self.update(
                key, "SET #expires = :at", "attribute_exists(#pk) AND attribute_not_exists(#expires)", at=int(at)
            )

    def delete(self, key: Key, condition: str | None = None, /, **values: Any) -> Item:
        """Gives the item as it was."""
        expressions = _expressions(values, ConditionExpression=condition)
        return _item(self._write("delete_item", Key=_key(key), ReturnValues="ALL_OLD", **expressions))

    def put_together(self, items: Iterable[tuple[Key, Item, str]], **values: Any) -> None:
        """All or none, each under its condition."""
        puts: list[Any] = [
            {
                "Put": {
                    "TableName": self.name,
                    "Item": _whole(key, item),
                    **_expressions(values, ConditionExpression=if_),
                }
            }
            for key, item, if_ in items
        ]
        try:
            self._aws.dynamodb.transact_write_items(TransactItems=puts)
        except ClientError as error:
            if error_code(error) == "TransactionCanceledException":
                raise ConditionError(None) from error
            raise

    def query(
        self, condition: str, /, *, index: str | None = None, backwards: bool = False, page: int = 1000, **values: Any
    ) -> Iterator[Item]:
        source: dict[str, Any] = {"IndexName": index} if index else {"ConsistentRead": True}
        request = {
            "TableName": self.name,
            "ScanIndexForward": not backwards,
            "Limit": page,
            **source,
            **_expressions(values, KeyConditionExpression=condition),
        }
        while True:
            reply = self._aws.dynamodb.query(**request)
            yield from map(_item, reply["Items"])
            if "LastEvaluatedKey" not in reply:
                return
            request["ExclusiveStartKey"] = reply["LastEvaluatedKey"]

    def scan(self, after: Key | None, most: int, *, consistent: bool = False) -> tuple[list[Item], Key | None]:
        """One page, and the key to go on after. None at the end of the table."""
        start: dict[str, Any] = {"ExclusiveStartKey": _key(after)} if after else {}
        reply = self._aws.dynamodb.scan(TableName=self.name, Limit=most, ConsistentRead=consistent, **start)
        last = _item(reply.get("LastEvaluatedKey", {}))
        return list(map(_item, reply["Items"])), (last["pk"], last["sk"]) if last else None

    def partition(self, name: str, *, backwards: bool = False) -> Iterator[Item]:
        return self.query("#pk = :name", name=name, backwards=backwards)

    def _write(self, operation: str, **request: Any) -> Mapping[str, Any]:
        if "ConditionExpression" in request:
            request["ReturnValuesOnConditionCheckFailure"] = "ALL_OLD"
        try:
            reply: dict[str, Mapping[str, Any]] = getattr(self._aws.dynamodb, operation)(TableName=self.name, **request)
        except ClientError as error:
            if error_code(error) != "ConditionalCheckFailedException":
                raise
            current: Any = error.response.get("Item")
            raise ConditionError(_item(current) if current else None) from None
        return reply.get("Attributes", {})


def sortable(seconds: float) -> str:
    """A time as text that sorts as the time does."""
    return f"{max(0, round(seconds * 1000)):015d}"
