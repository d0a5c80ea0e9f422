"""Stand-ins for threads that take turns on a simulated clock, so that a seed gives the same interleaving every time.

Only one strand runs at once. It gives way whenever it sleeps, as every store or network call does. Strands are
greenlets, as a story takes hundreds of thousands of turns, and each turn between real threads goes through the kernel.
"""

import heapq
import itertools
import math
import signal
from collections import deque
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass

from greenlet import getcurrent, greenlet

from hookmap.model.clock import Clock
from tests.support.clock import SOON_AFTER_THE_EVENTS
from tests.support.world import Crash

STUCK_SECONDS = 120
"""Of real time with no turn taken, as when a strand waits for a real lock that a sleeping strand holds."""


class Stuck(BaseException):
    """Not an `Exception`, which the pipeline would log and outlive."""


@dataclass(eq=False)
class Process:
    """One invocation. Once it is dead, each of its strands gets `Crash` from whatever it tries next."""

    function: str
    deadline: float = math.inf
    dead: bool = False


class Strand:
    def __init__(self, process):
        self.process = process
        self.alarm = None


class Scheduler(Clock):
    def __init__(self, start=SOON_AFTER_THE_EVENTS):
        self._now = start
        self._alarms = []
        self._numbers = itertools.count()
        self._errors = []
        self._greenlets = {}
        self._home = getcurrent()
        self._stopped = False
        self.current = Strand(Process("outside"))

    def now(self):
        return self._now

    def sleep(self, seconds):
        self.check_alive()
        self.doze(seconds)
        self.check_alive()

    def check_alive(self):
        process = self.current.process
        process.dead = process.dead or self._now > process.deadline
        if process.dead:
            raise Crash

    def kill(self):
        self.current.process.dead = True
        raise Crash

    def doze(self, seconds=math.inf):
        """Until the time is up, or until woken."""
        strand = self.current
        if strand not in self._greenlets:
            self._doze_outside(strand, seconds)
            return
        if not self._stopped:
            self.wake(strand, seconds)
            self._home.switch()
        if self._stopped:
            raise Crash

    def _doze_outside(self, outside, seconds):
        """The test itself. It gives the others their turns meanwhile, and raises what they could not handle."""
        self.wake(outside, seconds)
        try:
            with self._watching_real_time():
                while (strand := self._next_due()) is not outside:
                    self._greenlets[strand].switch()
        finally:
            self.current = outside
        if self._errors:
            raise self._errors.pop()

    @contextmanager
    def _watching_real_time(self):
        then = self._now

        def look(*_):
            nonlocal then
            if self._now == then:
                raise Stuck
            then = self._now

        before = signal.signal(signal.SIGALRM, look)
        signal.setitimer(signal.ITIMER_REAL, STUCK_SECONDS, STUCK_SECONDS)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, before)

    def stop(self):
        """Ends every strand, wherever it sleeps. One that was left would hold its whole world for the other tests."""
        self._stopped = True
        while self._greenlets:
            for strand in self._greenlets:
                self.wake(strand)
            self.doze(0)

    def wake(self, strand, after=0):
        strand.alarm = next(self._numbers)
        if after < math.inf:
            heapq.heappush(self._alarms, (self._now + max(after, 0), strand.alarm, strand))

    def spawn(self, function, process=None):
        strand = Strand(process or self.current.process)

        def run():
            try:
                function()
            except Crash:
                pass
            except Exception as error:
                self._errors.append(error)
            finally:
                strand.alarm = None
                del self._greenlets[strand]

        self._greenlets[strand] = greenlet(run, self._home)
        self.wake(strand)
        return strand

    def _next_due(self):
        while True:
            time, alarm, strand = heapq.heappop(self._alarms)
            if strand.alarm == alarm:
                self._now, self.current = time, strand
                return strand


class TurnLock:
    """Stands in for `threading.Lock`."""

    def __init__(self, scheduler):
        self._scheduler = scheduler
        self._line = deque()

    def __enter__(self):
        self._line.append(self._scheduler.current)
        if len(self._line) > 1:
            self._scheduler.doze()

    def __exit__(self, *_):
        self._line.popleft()
        if self._line:
            self._scheduler.wake(self._line[0])


class _TurnFuture(Future):
    def __init__(self, scheduler):
        super().__init__()
        self._scheduler = scheduler

    def wait(self):
        if not self.done():
            waiter = self._scheduler.current
            self.add_done_callback(lambda _: self._scheduler.wake(waiter))
            self._scheduler.doze()

    def result(self, timeout=None):
        self.wait()
        return super().result()


class TurnPool:
    """Stands in for `ThreadPoolExecutor`."""

    def __init__(self, scheduler, threads):
        self._scheduler = scheduler
        self._idle = threads
        self._todo = deque()
        self._futures = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for future in self._futures:
            future.wait()

    def submit(self, function, *arguments):
        self._futures.append(future := _TurnFuture(self._scheduler))
        self._todo.append((future, function, arguments))
        if self._idle:
            self._idle -= 1
            self._scheduler.spawn(self._work)
        return future

    def map(self, function, items):
        return [future.result() for future in [self.submit(function, item) for item in items]]

    def _work(self):
        while self._todo:
            future, function, arguments = self._todo.popleft()
            try:
                future.set_result(function(*arguments))
            except BaseException as error:
                future.set_exception(error)
        self._idle += 1
