"""When an event with no time of its own first came, so that a repeat of its list does not pass for a newer one."""

from hookmap.store.aws.table import ONLY, Key, Table
from hookmap.store.serialize import digest


class FirstTimes:
    def __init__(self, table: Table) -> None:
        self._table = table

    def get(self, mapping_id: str, event_id: str) -> int | None:
        item = self._table.get(_key(mapping_id, event_id))
        return int(item["time"]) if item else None

    def settle(self, mapping_id: str, event_id: str, time: int, expires: int) -> int:
        """Gives the time that was noted first."""
        earlier = self._table.put_new(_key(mapping_id, event_id), {"time": time, "expires": expires})
        return int(earlier["time"]) if earlier else time


def _key(mapping_id: str, event_id: str) -> Key:
    return f"FIRST#{digest(mapping_id, event_id, length=32)}", ONLY
