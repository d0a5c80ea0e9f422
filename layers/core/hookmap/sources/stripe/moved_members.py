"""Members that a newer API version has moved. Were they left absent, their cells would keep the last old value."""

from typing import Any

from hookmap.sources.kit.members import member

_PERIOD = ("current_period_start", "current_period_end")


def fill_period(subscription: Any) -> None:
    """From its items, where it has been since 2025-03-31. Null if they differ, as it then has no one period."""
    items = member(subscription, "items", "data")
    for name in _PERIOD if type(items) is list else ():
        times = {item[name] for item in items if type(member(item, name)) is int}
        if times and name not in subscription:
            subscription[name] = times.pop() if len(times) == 1 else None
