"""One story, run cleanly in order and then under faults, and judged."""

import itertools
import random
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.faults import judge
from tests.faults.mappings import files
from tests.faults.simulation import Simulation, simulation
from tests.faults.story import KINDS, POISON, REFUSED, Story
from tests.support.newer_cli import push_unchecked

UNREADABLE = "order-posts"
"""The stack cannot read it until the fix."""
LIVES_A_BURST = 8
SECONDS_BETWEEN_BURSTS = 200
PRUNE_SECONDS = 1300
"""Long enough for Sweep's regular look at the failures queue."""


@dataclass
class Verdict:
    world: Simulation
    complaints: list[str]
    failures: list
    """The failed runs, as they were before the fix."""
    statuses: Counter


def story_of(seed, events, kinds=KINDS):
    return Story(random.Random(seed), events, kinds)


def clean_run(story):
    """Each record's events one at a time, each settled before the next. Gives the complaints."""
    with TemporaryDirectory() as directory, simulation(Path(directory), files()) as world:
        for wave in (*itertools.zip_longest(*story.lives), story.afterwards):
            for happening in filter(None, wave):
                world.send(happening.connection, partial(happening.request, world))
                world.clock.sleep(0.05)
            world.settle()
        complaints = [
            *judge.wrong_rows(world, story),
            *judge.wrong_warnings(world, story),
            *judge.replaced_rows(world, story),
            *judge.unsettled_events(world, story.happenings, may_fail=False),
            *judge.earned_429s(world),
            *map(str, world.errors.seen),
        ]
        return [f"clean run: {complaint}" for complaint in complaints]


def faulty_run(story, seed, deliver_skew=None):
    with TemporaryDirectory() as directory, simulation(Path(directory), files(fixed=False), seed) as world:
        world.apps["http"].objection = lambda body: "no" if body.get("title") == REFUSED else None
        world.deliver_skew = deliver_skew or world.deliver_skew
        world.meddle = lambda app, request: _die_of_poison(world, request)
        push_unchecked(world, UNREADABLE, sparkle=True)
        world.chaos.active = True
        _post_in_disorder(world, story)
        world.settle()
        _calm_down(world)
        sent = itertools.chain(*story.lives)
        complaints = [*judge.unsettled_events(world, sent, may_fail=True), *judge.queue_mismatches(world)]
        failures = world.runs(status="failed")

        world.apps["http"].objection = lambda body: None
        world.meddle = lambda app, request: None
        world.push(files())
        world.chaos.active = True
        # Runs that are settled are replayed too, which must change nothing.
        again = [run.id for run in world.runs() if world.random.random() < 0.05]
        for start in range(0, len(again), 20):  # In pieces, as a long request would never get through the faults.
            world.replay(runs=again[start : start + 20], tidy=False)
        for _ in range(5):
            world.replay()
            world.settle()
        for happening in story.afterwards:
            world.send(happening.connection, partial(happening.request, world))
            world.clock.sleep(1)
        world.settle()
        for _ in range(2):
            world.replay()
            world.settle()
        _calm_down(world)
        complaints += [
            *judge.wrong_rows(world, story),
            *judge.wrong_warnings(world, story),
            *judge.replaced_rows(world, story),
            *judge.unsettled_events(world, story.happenings, may_fail=False),
            *judge.queue_mismatches(world),
            *judge.earned_429s(world),
            *judge.unfired_faults(world.chaos),
            *map(str, world.surprises()),
        ]
        return Verdict(world, complaints, failures, Counter(world.statuses()))


def _die_of_poison(world, request):
    if world.chaos.happens("Deliver", "killed by its event", POISON.encode() in (request.body or b"")):
        world.clock.kill()


def _calm_down(world):
    world.chaos.active = False
    world.clock.sleep(PRUNE_SECONDS)
    world.settle()


def _post_in_disorder(world, story):
    """In bursts, so that a record's events race each other, with stragglers and repeats long after."""
    chaos, draw, posts = world.chaos, world.random, []
    for number, life in enumerate(story.lives):
        start, newest = number // LIVES_A_BURST * SECONDS_BETWEEN_BURSTS + draw.choice([0, draw.uniform(0, 100)]), 0
        for happening in life:
            for copy in range(1 + 2 * chaos.happens("source", "sent three times", 0.12)):
                posts.append((start + draw.uniform(0, draw.choice([0.05, 0.05, 0.5, 2, 40, 1500])), happening))
                if not copy:
                    chaos.happens("source", "sent before an older event", posts[-1][0] < newest)
                    newest = max(newest, posts[-1][0])
    began = world.clock.now()
    for time, happening in sorted(posts, key=lambda post: post[0]):
        world.clock.sleep(began + time - world.clock.now())
        world.send(happening.connection, partial(happening.request, world))
