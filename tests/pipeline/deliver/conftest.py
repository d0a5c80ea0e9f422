import pytest

from tests.support.clock import SOON_AFTER_THE_EVENTS, FakeClock


@pytest.fixture
def make_world(make_world):
    return lambda *examples, **options: make_world(*examples, **{"clock": FakeClock(SOON_AFTER_THE_EVENTS)} | options)
