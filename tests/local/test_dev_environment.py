"""A local stack knows that it is local, and which environment it runs."""

import shutil
import subprocess

import pytest

from hookmap_tools.operations.authoring.init import init
from tests.stack.tools import eventually, run
from tests.support.dev import HOOKMAP, dev
from tests.support.marks import runs_the_stack
from tests.support.shared import ROOT

CHARGE = "events/bodies/stripe-charge-succeeded.json"


@pytest.fixture(scope="module")
def staging(tmp_path_factory):
    init(folder := tmp_path_factory.mktemp("project"))
    mappings = folder / "mappings"
    shutil.copy(ROOT / "mappings/failures.yaml", mappings)
    with (mappings / "connections.yaml").open("a") as connections:
        connections.write("\nhookmap: {type: hookmap}\nslack: {type: slack}\n")
    (mappings / "environments").mkdir(exist_ok=True)
    for name in ("staging", "production"):
        (mappings / f"environments/{name}.yaml").touch()
    with dev(folder, "--env", "staging") as session:
        yield folder, session


@runs_the_stack
def test_an_alerts_command_reaches_the_local_stack(staging):
    folder, session = staging
    (folder / "paused.json").write_text((folder / CHARGE).read_text().replace('"succeeded"', '"paused"'))
    run(HOOKMAP, "send", "stripe", "paused.json", "--local", cwd=folder)
    (alert,) = eventually(lambda: session.rows("failures")).values()
    command = alert["text"].strip().split("\n")[-1]
    assert command == "hookmap replay --mapping payments --code no_such_option --local"
    pasted = subprocess.run([HOOKMAP, *command.split()[1:]], cwd=folder, capture_output=True, text=True, input="y\n")
    assert "1 failed" in pasted.stdout, pasted.stdout + pasted.stderr


@runs_the_stack
def test_another_environments_files_are_not_pushed_to_it(staging):
    def push(name):
        return subprocess.run(
            [HOOKMAP, "push", "--local", "--env", name], cwd=staging[0], capture_output=True, text=True
        )

    refused = push("production")
    assert "environment staging, and this command is for production" in " ".join(refused.stderr.split())
    assert (refused.returncode, push("staging").returncode) == (2, 0)


@runs_the_stack
def test_no_command_for_another_environment_reaches_it(staging):
    command = [HOOKMAP, "pause", "payments", "--local", "--env", "production"]
    refused = subprocess.run(command, cwd=staging[0], capture_output=True, text=True)
    assert (refused.returncode, "wrong_environment" in refused.stderr) == (2, True)
