import gc
import itertools
import logging
import os
import random
import signal
from functools import cache

import pytest
from cryptography.hazmat.primitives import serialization
from hypothesis import HealthCheck, is_hypothesis_test, settings
from hypothesis.internal.conjecture import providers
from xdist.scheduler import LoadGroupScheduling

from hookmap.api import auth
from tests.support.quick_botocore import share_between_sessions

# Set before any client is made, so that no test can reach a real account or the metadata service.
for name in [name for name in os.environ if name.startswith(("AWS_", "HOOKMAP_"))]:
    del os.environ[name]
os.environ.update(
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_ENDPOINT_URL="http://127.0.0.1:9",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    SAM_CLI_TELEMETRY="0",
)

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=100, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
share_between_sessions()
serialization.load_pem_private_key = cache(serialization.load_pem_private_key)  # It checks an RSA key for 50 ms.


def pytest_addoption(parser):
    parser.addoption("--moto", action="store_true", help="run every pipeline scenario on moto, which is much slower")


def pytest_configure(config):
    config.addinivalue_line("markers", "moto: `make_world` uses moto over HTTP, not the services in memory")
    # A shell's background job ignores Ctrl-C, and so would the commands to which tests send one.
    signal.signal(signal.SIGINT, signal.default_int_handler)


class ByGroupOrFile(LoadGroupScheduling):
    """Handing out tests one by one takes longer than most of them do, and makes a module's fixtures on each worker."""

    def _split_scope(self, nodeid):
        group = super()._split_scope(nodeid)
        return nodeid.partition("::")[0] if group == nodeid else group


def pytest_xdist_make_scheduler(config, log):
    return ByGroupOrFile(config, log) if config.getvalue("dist") == "loadgroup" else None


def pytest_collection_modifyitems(items):
    """Groups are slow. With them first, the workers end on short files, and so together."""
    items.sort(key=lambda item: item.get_closest_marker("xdist_group") is None)


def pytest_collection():
    gc.disable()


def pytest_collection_finish(session):
    if any(is_hypothesis_test(item.function) for item in session.items):
        # Hypothesis draws on the literals of the modules loaded so far, so its examples would depend on earlier tests.
        literals = providers._get_local_constants()
        providers._get_local_constants = lambda: literals
    # Full garbage collections would take a fifth of the time. Young ones stay, for the tests of peak memory.
    gc.freeze()
    gc.set_threshold(*gc.get_threshold()[:2], 200)
    gc.enable()


def pytest_sessionfinish():
    gc.freeze()  # pytest ends with several more.


def pytest_runtest_setup():
    random.seed(0)  # For the jitter of retries.
    auth._issued.clear()  # A token from an earlier test's sandbox would cost this one a refusal.


@pytest.fixture(scope="session", autouse=True)
def no_batch_outlives_its_trigger():
    """A trigger that stops waits only a moment. A slower batch would log and print into a later test."""
    from hookmap_tools.local.aws.sqs_trigger import Trigger

    stop = Trigger.__exit__

    def stop_and_wait(trigger, *error):
        stop(trigger, *error)
        for worker in trigger._workers:
            worker.join(120)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Trigger, "__exit__", stop_and_wait)
        yield


@pytest.fixture(scope="session")
def shared_emulator():
    from hookmap_tools.local.aws.moto_server import LocalAws

    with LocalAws() as emulator:
        yield emulator


@pytest.fixture
def emulator(request):
    from tests.support.memory_aws import MemoryAws

    on_moto = request.config.getoption("--moto") or request.node.get_closest_marker("moto")
    return request.getfixturevalue("shared_emulator") if on_moto else MemoryAws()


@pytest.fixture
def logged_errors():
    """Fails the test if the pipeline logged an error that the test has not taken out of this list."""
    from tests.support.world import Errors

    errors = Errors()
    logging.getLogger("hookmap").addHandler(errors)
    yield errors.seen
    logging.getLogger("hookmap").removeHandler(errors)
    assert errors.seen == []


@pytest.fixture
def make_world(emulator, tmp_path, logged_errors):
    from tests.support.world import World

    folders = (tmp_path / f"mappings{number or ''}" for number in itertools.count())
    return lambda *examples, **options: World(emulator, next(folders), examples, **options)
