"""The whole pipeline in one process, on a clock that jumps: AWS in memory or on moto, and the sandbox apps.

Each function has its own AWS session, whose every call is checked against its policy in template.yaml.
"""

import itertools
import json
import logging
import shutil
from copy import copy
from functools import cached_property
from textwrap import dedent
from urllib.parse import urlsplit

import msgspec
from botocore.loaders import Loader

from hookmap.model import jsontext
from hookmap.model.secret import Secret
from hookmap.pipeline import replay
from hookmap.pipeline.deliver.worker import Worker
from hookmap.pipeline.poll.schedule import poll
from hookmap.pipeline.receive import Receiver
from hookmap.pipeline.sweep import sweep
from hookmap.sources import SOURCE_TYPES, source_for
from hookmap.store.aws.clients import Aws
from hookmap.store.aws.queue import Received
from hookmap.store.store import Store
from hookmap_tools.local.sandbox import app_class
from hookmap_tools.local.sandbox.router import Sandboxes, app_at
from hookmap_tools.local.source_apis import source_apis
from hookmap_tools.operations.release.push import push
from hookmap_tools.operations.runs.history import RunFilter, find_runs
from hookmap_tools.operations.stack import Stack
from tests.support.clock import FakeClock
from tests.support.folder import load_parsing_once
from tests.support.memory_aws import MemoryAws
from tests.support.policy import Watch, watch
from tests.support.queues import Queues
from tests.support.shared import ROOT

SECRET = "whsec_c2VjcmV0LWZvci10ZXN0cw=="
URL = "https://hooks.example.com/hooks"
_ids = itertools.count(1)
_LOADER = Loader()
"""Shared, as reading botocore's service models anew for each session would take much of a test's time."""


class Crash(BaseException):
    """The worker is killed: no handler of its own runs."""


def body(name):
    return jsontext.loads((ROOT / "events/bodies" / f"{name}.json").read_bytes())


def stripe_event(kind, record, *, created=1_750_000_001, event_id=None, previous=None):
    data = {"object": record} if previous is None else {"object": record, "previous_attributes": previous}
    return {
        "id": event_id or f"evt_{next(_ids):06d}",
        "object": "event",
        "type": kind,
        "created": created,
        "data": data,
    }


def charge(key="ch_1", *, created=1_750_000_001, event_id=None, kind="charge.succeeded", **changes):
    record = {**body("stripe-charge-succeeded")["data"]["object"], "id": key, **changes}
    return stripe_event(kind, record, created=created, event_id=event_id)


class World:
    def __init__(self, emulator, directory, examples=(), files=None, clock=None, **parameters):
        """`examples` are copied from mappings/, and `files` are written beside them."""
        self.env = emulator.fresh(**parameters)
        self._emulator = copy(emulator)  # The test's next world gives it other services.
        self.clock = clock or FakeClock()
        self.queues = Queues(self.clock, emulator.template)
        self.watch = Watch()
        self.sandboxes = Sandboxes()
        self.apps = self.sandboxes.apps = {name: app_class(name)(self.clock) for name in self.sandboxes.apps}
        self.source_apis = self.sandboxes.source_apis = source_apis(self.clock)
        self.downloader = None
        self.stack = Stack(self.env, URL, self.clock)
        self.stack.transport = self.transport
        self.store = self.stack.store
        self._wire(self.store.aws.session)
        self.receiver = Receiver(self.aws_for("WebhookFunction"), self.clock)
        self.worker_store = Store(self.aws_for("DeliverFunction"), self.clock)
        self._worker = None
        self._with_secrets = set()
        self.directory = directory
        (directory / "schemas").mkdir(parents=True, exist_ok=True)
        for name in ["connections.yaml", *(f for one in examples for f in (f"{one}.yaml", f"schemas/{one}.json"))]:
            if (ROOT / "mappings" / name).exists():
                shutil.copy(ROOT / "mappings" / name, directory / name)
        self.push(files or {})
        self.sandboxes.seed(self.project)

    @cached_property
    def sweep_store(self):
        return Store(self.aws_for("SweepFunction"), self.clock)

    @cached_property
    def poll_store(self):
        return Store(self.aws_for("PollFunction"), self.clock)

    @cached_property
    def replay_store(self):
        return Store(self.aws_for("ReplayFunction"), self.clock)

    def aws_for(self, function):
        aws = Aws(self.env)
        watch(aws.session, function, into=self.watch)
        self._wire(aws.session)
        return aws

    def _wire(self, session):
        session._session.register_component("data_loader", _LOADER)
        self.queues.serve(session)
        if isinstance(self._emulator, MemoryAws):
            self._emulator.serve(session)

    def transport(self, request):
        if source_api := self.sandboxes.source_api_for(request):
            return source_api(request)
        return self.apps[self.app_name(request)](request)

    def app_name(self, request):
        return app_at(urlsplit(request.url).hostname)

    def push(self, files):
        """Write these files (None deletes one), and push. The sandbox is left as it is."""
        for name, text in files.items():
            if text is None:
                (self.directory / name).unlink()
            else:
                (self.directory / name).write_text(dedent(text) if isinstance(text, str) else json.dumps(text))
        self.project = load_parsing_once(self.directory)
        plan = push(self.stack, self.project)
        used = {m.data[end]["connection"] for m in self.project.mappings.values() for end in ("source", "destination")}
        for name in used - self._with_secrets:
            kind = self.project.connections[name]["type"]
            token = app_class(kind).made_up_credential() if kind == "sheets" else "token-for-tests"
            token = None if kind in ("stripe", "shopify", "github") else token  # Until `let_read`.
            self.store.secrets.put(name, Secret((SECRET,) if kind in SOURCE_TYPES else (), token))
        self._with_secrets |= used
        return plan

    def let_read(self, connection, token="token-for-tests"):
        """Give a source's connection a token, and get the stand-in for its API."""
        self.store.secrets.put(connection, Secret((SECRET,), token))
        return self.source_apis[self.project.connections[connection]["type"]]

    def edit(self, mapping, old, new):
        text = self.project.mappings[mapping].text
        assert old in text
        return self.push({f"{mapping}.yaml": text.replace(old, new)})

    def reshape(self, mapping, change):
        """Change the destination by hand: `change` alters its schema, as JSON, in place."""
        loaded = self.project.mappings[mapping]
        schema = json.loads(msgspec.json.encode(loaded.schema))
        change(schema)
        self.app(mapping).seed(self.target(mapping), msgspec.convert(schema, type(loaded.schema)))

    def app(self, mapping):
        return self.apps[self.project.connections[self.target(mapping)["connection"]]["type"]]

    def target(self, mapping):
        return self.project.mappings[mapping].data["destination"]

    def rows(self, mapping):
        self.app(mapping).land_late_writes()
        return list(self.rows_by_id(mapping).values())

    def rows_by_id(self, mapping):
        return self.app(mapping).rows(self.target(mapping))

    def by_hand(self, mapping, row_id, cells):
        return self.app(mapping).edit(self.target(mapping), row_id, cells)

    def signed(self, connection, content, event_type=None):
        content = content if isinstance(content, bytes) else jsontext.dumps(content)
        source = source_for(self.project.connections[connection])
        return source.sign(f"{URL}/{connection}", content, SECRET, event_type=event_type, now=self.clock.now())

    def post(self, connection, content, event_type=None):
        answer = self.receiver.receive(connection, self.signed(connection, content, event_type))
        assert answer.status < 300, answer
        self.clock.sleep(0.002)

    def deliver(self, connection, *contents, event_type=None):
        """Post each and let it settle before the next."""
        for content in contents:
            self.post(connection, content, event_type)
            self.settle()

    def restart_worker(self):
        self._worker = None

    def new_worker(self):
        return Worker(self.worker_store, lambda request: self.transport(request), self.downloader)

    def work(self, resource="EventsQueue", most=100, worker=None):
        """One invocation of Deliver, as the event source mapping makes it. False if no message is ready."""
        name = self.queues.names[resource]
        taken = self.queues.take(name, 1 if resource == "SuspectsQueue" else most)
        if not taken:
            return False
        self._worker = self._worker or self.new_worker()
        received = [Received(message.id, message.receipt, message.text, message.receives) for message in taken]
        arn = f"{self.env['SUSPECTS_QUEUE_ARN'].rpartition(':')[0]}:{name}"
        try:
            unfinished = (worker or self._worker).deliver(received, queue_arn=arn, seconds_left=120)
        except Crash:
            self._worker = None
            return True
        for message in received:
            if message not in unfinished:
                self.queues.remove(name, message.id)
        return True

    def sweep(self):
        return sweep(self.sweep_store, 55)

    def poll(self):
        return poll(self.poll_store, self.transport, 600)

    def settle(self, within=3600):
        """Work, sweep and let time pass until nothing more is due within so many seconds."""
        end = self.clock.now() + within
        while True:
            while self.work() or self.work("SuspectsQueue"):
                pass
            queued = [m.visible_at for queue in ("EventsQueue", "SuspectsQueue") for m in self.queues.held(queue)]
            parked = list(itertools.islice(self.store.table.query("#ok = :due", index="open", due="due"), 1))
            # A wake that meets a run before that is stored is left to Sweep, and threads decide whether it does.
            woken = [self.clock.now() + 60 for _ in itertools.islice(self.store.wakes.unfinished(), 1)]
            times = [*queued, *woken, *(int(item["os"]) / 1000 + 30 for item in parked)]
            if not times or min(times) > end:
                break
            self.clock.sleep(min(times) - self.clock.now() + 0.001)
            if parked or woken:
                self.sweep()
        assert not self.watch.violations
        assert not (parked and [run for run in self.runs(status="waiting") if _goes_round(run)])

    def pass_days(self, days):
        """With DynamoDB's removal of what has expired."""
        self.clock.sleep(days * 86_400)
        items = self.store.aws.dynamodb.scan(TableName=self.env["TABLE"])["Items"]
        expired = (item for item in items if "expires" in item and float(item["expires"]["N"]) < self.clock.now())
        self.store.table.delete_many((item["pk"]["S"], item["sk"]["S"]) for item in expired)

    def replay(self, **request):
        answer = replay.handle(self.replay_store, request or {"all": True}, 300)
        self.settle()
        return answer

    def runs(self, **wanted):
        """Oldest first."""
        found = list(find_runs(self.stack, RunFilter(**wanted)))[::-1]
        runs = self.store.runs.get_many(run.id for run in found)
        return [runs[run.id] for run in found]

    def statuses(self, **wanted):
        return [run.status for run in self.runs(**wanted)]

    def failures_queue(self):
        return [jsontext.loads(message.text) for message in self.queues.held("FailuresQueue")]

    def writes(self, app):
        return [call for call in self.apps[app].calls if call.method != "GET" and not call.url.endswith("listRecords")]


def codes(run):
    return [problem.code for problem in run.problems]


class Errors(logging.Handler):
    """The pipeline outlives its own bugs by trying again, so a test has to ask whether it met any."""

    def __init__(self):
        super().__init__(logging.ERROR)
        self.seen = []

    def emit(self, record):
        self.seen.append((record.msg, getattr(record, "error", None), getattr(record, "frames", None)))


def _goes_round(run):
    """It is settled and woken again, over and over."""
    return run.revision > 40 and all(one.outcome in ("delivered", "stale", "filtered") for one in run.attempts[-3:])
