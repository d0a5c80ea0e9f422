"""The functions running side by side as Lambda runs them: concurrent, with timeouts, on a simulated clock."""

import io
import itertools
import logging
import math
import random
import sys
from collections import Counter
from contextlib import ExitStack, contextmanager, redirect_stdout
from functools import partial
from unittest.mock import patch

from hookmap.api import auth
from hookmap.destinations import DESTINATION_TYPES, adapter_class
from hookmap.pipeline import replay
from hookmap.pipeline.deliver import worker as deliver
from hookmap.pipeline.deliver.units import Message
from hookmap.pipeline.deliver.worker import Worker
from hookmap.pipeline.poll.schedule import poll
from hookmap.pipeline.receive import Receiver
from hookmap.pipeline.sweep import sweep
from hookmap.store.aws.clients import AWS_ERRORS, Aws
from hookmap.store.aws.queue import Received
from hookmap.store.store import Store
from tests.faults.chaos import Chaos
from tests.faults.cloud import Client, Cloud
from tests.faults.lag import LaggingIndexes, SkewedClock
from tests.faults.scheduler import Process, Scheduler, TurnLock, TurnPool
from tests.support import policy
from tests.support.world import Crash, Errors, World

SKEW_SECONDS = 2
_QUEUES = {"EventsQueue": "EventsTrigger", "SuspectsQueue": "SuspectsTrigger"}


@contextmanager
def simulation(directory, files, seed=0, **parameters):
    """`parameters` are the template's."""
    for name in DESTINATION_TYPES:
        adapter_class(name)  # Loaded now, so that its thread pool is replaced too.
    world, ids, logger = Simulation(seed), random.Random(seed), logging.getLogger("hookmap")
    with ExitStack() as stack:
        for name, module in list(sys.modules.items()):
            if name.startswith("hookmap.") and hasattr(module, "ThreadPoolExecutor"):
                stack.enter_context(patch.object(module, "ThreadPoolExecutor", partial(TurnPool, world.clock)))
        for replacement in (
            patch.object(deliver, "Message", lambda *given: Message(*given, lock=TurnLock(world.clock))),
            patch.object(Aws, "client", lambda _, service: Client(partial(world.call_aws, service))),
            patch.object(logger, "handlers", [world.errors]),
            patch.object(logger, "isEnabledFor", lambda level: level >= logging.ERROR),
            patch.dict(auth._issued, clear=True),
            patch("os.urandom", ids.randbytes),
            patch("secrets.token_bytes", ids.randbytes),
            patch("random.uniform", ids.uniform),
            patch("tests.support.world._ids", itertools.count(900_000)),  # Whatever earlier tests have counted to.
            redirect_stdout(io.StringIO()),
        ):
            stack.enter_context(replacement)
        world.start(directory, files, parameters)
        try:
            yield world
        finally:
            world.clock.stop()


class Simulation(World):
    def __init__(self, seed):
        self.clock = Scheduler()
        self.random = random.Random(seed)
        self.chaos = Chaos(self.clock, self.random)
        self.errors = Errors()
        self.counts = Counter()
        self.busy = Counter()
        """Invocations and senders that are under way."""
        self.most_workers = 0
        self.batch_size = 10
        """The most messages that a poll finds."""
        self.deliver_skew = 0.005
        """Workers share rate limits by the clock, so more than this can earn a 429."""
        self.meddle = lambda app, request: None
        """Sees each request first, and may sleep, raise or kill."""
        self._cloud = Cloud()
        self._indexes = LaggingIndexes(self._cloud, self.clock, self.chaos)
        self._allowed = set()
        self._gathering = set()
        self._warm = {"Webhook": [], "Deliver": [], "Sweep": [], "Poll": [], "Replay": []}

    def start(self, directory, files, parameters):
        super().__init__(self._cloud, directory, files=files, clock=self.clock, **parameters)
        self._triggers = self._cloud.template.resources("AWS::Lambda::EventSourceMapping")
        self._timeouts = {name: self._cloud.template.function(f"{name}Function")["Timeout"] for name in self._warm}
        self._poller = self.clock.spawn(self._poll, Process("Lambda"))
        self.clock.spawn(self._sweep_each_minute, Process("Lambda"))

    def call_aws(self, service, operation, **request):
        function, name = self.clock.current.process.function, operation.title().replace("_", "")
        if service == "sqs":
            act = partial(self._ask_queue, name, request)
        else:
            act = partial(getattr(self._cloud.services[service], operation), **request)
        if service == "dynamodb":
            act = partial(self._indexes.serve, operation, request, lagging=function in self._warm and self.chaos.active)
        if function not in self._warm:
            return act()
        kind = function, name, _subject(request)
        if kind not in self._allowed:
            assert all(policy.allows(f"{function}Function", need) for need in policy.needs_of(service, name, request))
            self._allowed.add(kind)
        self.counts[service] += 1
        return self.chaos.aws(kind, act)

    def _ask_queue(self, operation, request):
        if operation.startswith(("Send", "Change")):
            self.clock.wake(self._poller)
        reply = self.queues.answer(operation, request)
        if request["QueueUrl"] == self.env["EVENTS_QUEUE_URL"]:
            self.counts["EventsQueue"] += len(reply.get("Messages", ()))
        return reply

    def transport(self, request):
        if source_api := self.sandboxes.source_api_for(request):
            self.clock.sleep(self.random.uniform(0.05, 0.3))
            return source_api(request)
        name = self.app_name(request)
        if self.clock.current.process.function not in self._warm:
            return self.apps[name](request)
        self.clock.check_alive()
        self.meddle(name, request)
        return self.chaos.app(name, self.apps[name], request)

    def _invoke(self, function, cold, handler):
        """None if it crashed, timed out or raised. A container that does is not used again."""
        strand, seconds = self.clock.current, self._timeouts[function]
        caller, strand.process = strand.process, Process(function, self.clock.now() + seconds)
        container = self._warm[function].pop(0) if self._warm[function] else cold()
        self.counts[function] += 1
        try:
            result = handler(container, seconds)
            self.clock.check_alive()
        except (Crash, *AWS_ERRORS):
            self.counts["timeouts"] += self.clock.now() > strand.process.deadline
            return None
        finally:
            strand.process = caller
        self._warm[function].append(container)
        return result

    def _own_clock(self, skew=SKEW_SECONDS):
        if not self.chaos.happens("Lambda", "a clock that is off", 1):
            return self.clock
        return SkewedClock(self.clock, self.random.uniform(-skew, skew))

    def _cold_store(self, skew=SKEW_SECONDS):
        return Store(self.store.aws, self._own_clock(skew))

    def _in_background(self, what, function):
        def run():
            function()
            self.busy[what] -= 1
            if what in _QUEUES:
                self.clock.wake(self._poller)

        self.busy[what] += 1
        self.clock.spawn(run, Process("Lambda"))

    def send(self, connection, sign):
        """As a source does: in the background, and again until the answer is 2xx. `sign` makes the request."""

        def post():
            def cold():
                return Receiver(self.store.aws, self._own_clock())

            while True:
                answer = self._invoke("Webhook", cold, lambda receiver, _: receiver.receive(connection, sign()))
                if answer and answer.status < 300:
                    self.counts["accepted"] += 1
                    return
                assert answer is None or answer.status == 503, answer
                self.clock.sleep(self.random.uniform(1, 30))

        self._in_background("senders", post)

    def post(self, connection, content, event_type=None):
        self.send(connection, partial(self.signed, connection, content, event_type))

    def post_at(self, connection, posts):
        """Each is a number of seconds from now, and a body."""
        began = self.clock.now()
        for time, content in sorted(posts, key=lambda post: post[0]):
            self.clock.sleep(began + time - self.clock.now())
            self.post(connection, content)

    def _poll(self):
        while True:
            soonest = math.inf
            for resource, trigger in _QUEUES.items():
                most = int(self._triggers[trigger]["ScalingConfig"]["MaximumConcurrency"])
                if self.busy[resource] < most and resource not in self._gathering:
                    ready = min((message.visible_at for message in self.queues.held(resource)), default=math.inf)
                    if ready <= self.clock.now():
                        self._gathering.add(resource)
                        self._in_background(resource, partial(self._deliver, resource, self._triggers[trigger]))
                    else:
                        soonest = min(soonest, ready)
            self.clock.doze(max(soonest - self.clock.now(), 0.001))

    def _deliver(self, resource, trigger):
        name, most = self.queues.names[resource], min(int(trigger["BatchSize"]), self.batch_size)
        if self.chaos.active:  # Small batches put one record's events on several workers.
            most = min(most, self.random.choice([1, 1, 3, most]))
        if most > 3:  # A poll takes a moment.
            self.clock.sleep(self.random.uniform(0, 0.1))
        self._gathering.discard(resource)
        self.clock.wake(self._poller)
        taken = self.queues.take(name, most)
        if not taken:
            return
        received = [Received(message.id, message.receipt, message.text, message.receives) for message in taken]
        self.counts[resource] += len(taken)
        self.most_workers = max(self.most_workers, self.busy[resource])
        for message in taken:
            if self.chaos.happens("SQS", "delivered to two workers at once", 0.02):
                message.visible_at = 0
        arn = f"{self.env['SUSPECTS_QUEUE_ARN'].rpartition(':')[0]}:{name}"
        unfinished = self._invoke(
            "Deliver",
            lambda: Worker(self._cold_store(self.deliver_skew), self.transport),
            lambda worker, seconds: worker.deliver(received, queue_arn=arn, seconds_left=seconds),
        )
        for message in received if unfinished is not None else ():
            if message not in unfinished and not self.chaos.happens("SQS", "delivered again when done", 0.03):
                self.queues.remove(name, message.id)

    def _sweep_each_minute(self):
        while True:
            self.clock.sleep(60)
            self._in_background("sweeps", partial(self._invoke, "Sweep", self._cold_store, sweep))

    def poll(self):
        handler = lambda store, seconds: poll(store, self.transport, seconds)  # noqa: E731
        self._in_background("polls", partial(self._invoke, "Poll", self._cold_store, handler))

    def replay(self, **request):
        """As an operator does: again until it has finished."""
        handler = partial(_replay, request or {"all": True})
        while not (self._invoke("Replay", self._cold_store, handler) or {}).get("finished"):
            self.clock.sleep(5)

    def is_quiet(self):
        queued = any(self.queues.held(resource) for resource in _QUEUES)
        return not (queued or any(self.busy.values()) or next(self.store.runs.waiting(), None))

    def settle(self, within=3 * 86_400, step=7):
        end = self.clock.now() + within
        while not self.is_quiet():
            assert self.clock.now() < end, f"still at work after {within} s"
            self.clock.sleep(step)

    def surprises(self):
        """The errors logged that no fault explains."""
        return [error for error in self.errors.seen if error[1] not in ("ClientError", "ReadTimeoutError")]


def _replay(request, store, seconds):
    return replay.handle(store, request, seconds)


def _subject(request):
    """Which sort of item, or which queue, a call is about."""
    if "RequestItems" in request:
        (asked,) = request["RequestItems"].values()
        request = {"Key": asked["Keys"][0]} if "Keys" in asked else next(iter(asked[0].values()))
    if isinstance(item := request.get("Item") or request.get("Key"), dict):
        return item["pk"]["S"].partition("#")[0]
    if "KeyConditionExpression" in request:
        partition = request["ExpressionAttributeValues"][request["KeyConditionExpression"].split()[2]]
        return partition["S"].partition("#")[0]
    return request.get("QueueUrl", "").rpartition("-")[2]
