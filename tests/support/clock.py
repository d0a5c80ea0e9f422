import threading

from hookmap.model.clock import Clock

SOON_AFTER_THE_EVENTS = 1_750_000_200.0
"""Tests date their events from 1,750,000,000. Lookups treat those that are older than history as a load."""


class FakeClock(Clock):
    """Sleeping moves it on at once."""

    def __init__(self, start=1_800_000_000.0):
        self._now = start
        self._lock = threading.Lock()

    def now(self):
        return self._now

    def sleep(self, seconds):
        with self._lock:
            self._now += max(seconds, 0)
