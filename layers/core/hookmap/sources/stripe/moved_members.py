"""Members that a newer API version has moved. Were they left absent, their cells would keep the last old value."""

from typing import Any

from hookmap.sources.kit.members import member

_PERIOD = ("current_period_start", "current_period_end")


def fill_period(subscription: dict[str, Any], previous: Any) -> None:
    """From its items, where it has been since 2025-03-31. `previous` are its `previous_attributes`."""
    for name in _PERIOD:
        if name not in subscription and (times := _times_of_items(subscription, name)):
            subscription[name] = _the_one(times)
            if (earlier := _times_of_items(previous, name)) and _the_one(earlier) != subscription[name]:
                previous[name] = _the_one(earlier)


def _times_of_items(subscription: Any, name: str) -> set[int]:
    items = member(subscription, "items", "data")
    return {item[name] for item in items if type(member(item, name)) is int} if type(items) is list else set()


def _the_one(times: set[int]) -> int | None:
    return min(times) if len(times) == 1 else None
