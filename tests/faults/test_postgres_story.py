"""The fault story with its tables in a real PostgreSQL, which also crashes in the middle of writes."""

from collections import Counter
from dataclasses import replace
from functools import partial

import pytest

from hookmap.destinations.postgres import driver
from hookmap.destinations.postgres.transaction import Transaction
from hookmap.model.secret import Secret
from hookmap.net.http import NoAnswerError, Response
from hookmap_tools.local.sandbox import postgres as sandbox
from tests.faults import judge, mappings, trial
from tests.faults.simulation import simulation
from tests.support.postgres import Proxy, new_server

pytestmark = pytest.mark.xdist_group("postgres-story")
KINDS = ("widget", "gadget", "invoice", "product", "signup", "lead", "contact")
TABLES = ("widgets", "gadgets", "customers", "invoices", "variants", "companies", "signups", "leads", "contacts")
CRASHES = ("among the statements", "as the commit is sent", "once the commit is done")
_NOBODY = "owner: {from: owner, steps: [{lookup: {mapping: {nobody@example.com: null}, onMissing: keep}}]}"
_COLUMNS = """id int PRIMARY KEY DEFAULT nextval('ids'),
    key text UNIQUE, email text, qty int, title text, owner text, origin text, note text"""
WRITES_A_CRASH = 12
_UNANSWERED = Response(0)
_MORE = {
    "widgets": ", status status, label text",
    "invoices": ", customer int REFERENCES customers ON DELETE SET NULL",
    "signups": ", company int REFERENCES companies",
}


def files(connection):
    """The story's own mappings, with only their destinations changed."""
    hooks = "stripe: {type: stripe}\nshopify: {type: shopify}\nhubspot: {type: hubspot}\n"
    made = {"connections.yaml": f"{hooks}db: {connection | {'type': 'postgres'}}"}
    for name in TABLES:
        into = f"destination: {{connection: db, table: {name}, {'matchOn: email' if name == 'leads' else 'key: key'}}}"
        lines = mappings.MAPPINGS[name][0].replace("owner: owner", _NOBODY).splitlines()
        made[f"{name}.yaml"] = "\n".join(into if line.startswith("destination:") else line for line in lines)
    return made


class Database(sandbox.Sandbox):
    """Brings the story's faults to a real server, and crashes it at each stage of a write in turn."""

    def __init__(self, world, server, proxy):
        super().__init__(world.clock)
        self.crashes = Counter()
        self._world, self._server, self._proxy = world, server, proxy
        self._writes, self._native = 0, {}

    def __call__(self, request, fault=None):
        self._native[request.body] = request.native
        return super().__call__(replace(request, native=None), fault)

    def handle(self, request):
        run = self._native[request.body].run
        self._writes += self.is_write(request) and self._world.chaos.active
        if not (self.is_write(request) and self._world.chaos.active and self._writes % WRITES_A_CRASH == 0):
            return run()
        stage = CRASHES[self.crashes.total() % len(CRASHES)]

        def meddle(message):
            if stage == "once the commit is done":
                return "lose answer" if b"COMMIT\0" in message else None
            if (b"COMMIT\0" if stage == "as the commit is sent" else b"RETURNING") in message:
                self._server.crash()
            return None

        self._proxy.meddle = meddle
        try:
            return run()
        except NoAnswerError:
            return _UNANSWERED
        finally:
            self._proxy.meddle = lambda message: None
            self._server.crash()
            self._server.start()
            self.crashes[stage] += 1

    def through_chaos(self, call, *arguments):
        """`Chaos` expects silence only where it has asked for it, so a crash's is carried past it."""
        if (response := call(*arguments)) is _UNANSWERED:
            raise NoAnswerError("the server crashed")
        return response

    def land_late_writes(self):
        """A crash must not escape from here into someone else's call."""
        active, self._world.chaos.active = self._world.chaos.active, False
        try:
            super().land_late_writes()
        finally:
            self._world.chaos.active = active

    def rows(self, destination):
        with self._server.connect() as connection:
            found = connection.execute(
                f"SELECT id::text, jsonb_strip_nulls(to_jsonb(t) - 'id') FROM {destination['table']} t"
            )
            links = ("customer", "company")
            return {key: {name: str(v) if name in links else v for name, v in row.items()} for key, row in found}


def run_story(directory, seed, events):
    """Gives the complaints, and how often the server crashed at each stage."""
    story = trial.story_of(seed, events, KINDS)
    with new_server() as server, Proxy(server.connection["port"]) as proxy:
        with server.connect() as connection:
            connection.execute("CREATE SEQUENCE ids; CREATE TYPE status AS ENUM ('Open', 'Done', 'New')")
            for name in TABLES:
                connection.execute(f"CREATE TABLE {name} ({_COLUMNS}{_MORE.get(name, '')})")
        with simulation(directory, files(server.connection | {"port": proxy.port}), seed) as world:
            database = world.apps["postgres"] = Database(world, server, proxy)
            world.chaos.app = partial(database.through_chaos, world.chaos.app)
            world.store.secrets.put("db", Secret(token=server.password))
            world.chaos.active = True
            trial._post_in_disorder(world, story)
            for happenings in ((), story.afterwards):
                for happening in happenings:
                    world.send(happening.connection, partial(happening.request, world))
                    world.clock.sleep(1)
                for _ in range(3):
                    world.settle()
                    world.replay()
                world.settle()
            trial._calm_down(world)
            complaints = [
                *judge.wrong_rows(world, story),
                *judge.wrong_warnings(world, story),
                *judge.unsettled_events(world, story.happenings, may_fail=False),
                *judge.queue_mismatches(world),
                *map(str, world.surprises()),
            ]
        driver.close_idle()
    return complaints, database.crashes


def test_the_tables_end_as_the_model_says_though_the_server_crashes_in_mid_write(tmp_path):
    complaints, crashes = run_story(tmp_path, 1, 150)
    assert complaints == []
    assert set(crashes) == set(CRASHES)


def test_it_fails_if_an_unanswered_commit_is_taken_for_a_delivery(tmp_path, monkeypatch):
    run, answer, answers = driver.run, Transaction.answer, []

    def trusting(*arguments):
        try:
            return run(*arguments)
        except NoAnswerError:
            return answers[-1]

    monkeypatch.setattr(Transaction, "answer", lambda self: answers.append(answer(self)) or answers[-1])
    monkeypatch.setattr(driver, "run", trusting)
    monkeypatch.setitem(globals(), "CRASHES", ("as the commit is sent",))
    monkeypatch.setitem(globals(), "WRITES_A_CRASH", 2)
    assert any(complaint.startswith("wrong row") for complaint in run_story(tmp_path, 1, 25)[0])
