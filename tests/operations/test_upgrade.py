import os
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from hookmap_tools.operations.authoring.init import init
from hookmap_tools.operations.authoring.origin import ORIGIN_FILE, digest_of, own_files, read_origin
from hookmap_tools.operations.authoring.workflow import WORKFLOW_FILE, _installed_from
from hookmap_tools.operations.upgrade import upgrade
from hookmap_tools.operations.upgrade.merge_text import merge_text
from tests.support.command import run_command
from tests.support.first_release import init_with_first_release

EXTRA_OUTPUT = "Outputs:\n  Team:\n    Value: payments\n"


@pytest.fixture(scope="module")
def untouched(tmp_path_factory):
    project = tmp_path_factory.mktemp("old") / "shop"
    init_with_first_release(project, tmp_path_factory.mktemp("release"))
    return project


@pytest.fixture
def old(untouched, tmp_path):
    return shutil.copytree(untouched, tmp_path / "shop")


@pytest.fixture
def new(tmp_path):
    init(tmp_path / "shop")
    return tmp_path / "shop"


def contents(project):
    return {path.relative_to(project).as_posix(): path.read_bytes() for path in project.rglob("*") if path.is_file()}


def edit(path, before, after):
    assert before in path.read_text()
    path.write_text(path.read_text().replace(before, after, 1))


def test_the_shipped_record_is_of_what_the_first_release_wrote(untouched):
    origin, files = read_origin(untouched), contents(untouched)
    code = {name for name in files if name.startswith(("template", "functions", "layers", "schema"))}
    assert origin.digests == {name: digest_of(files[name]) for name in code}
    assert origin.texts["template.yaml"] == files["template.yaml"].decode()


def test_a_project_of_the_first_release_ends_as_todays_with_its_edits(old, capsys):
    edit(old / "template.yaml", "Outputs:\n", EXTRA_OUTPUT)
    (old / "layers/core/hookmap/ours.py").write_text("OURS = 1\n")
    before, origin = contents(old), read_origin(old)
    theirs = {name: content for name, content in before.items() if name not in origin.digests}

    code, out, _ = run_command(capsys, "upgrade", old, "--dry-run")
    assert (code, contents(old)) == (0, before)
    assert "+++ template.yaml" in out

    code, out, _ = run_command(capsys, "upgrade", old)
    assert code == 0
    assert "template.yaml: your edits are kept." in out
    expected, found = theirs | own_files(), contents(old)
    expected["template.yaml"] = expected["template.yaml"].replace(b"Outputs:\n", EXTRA_OUTPUT.encode())
    del found[ORIGIN_FILE]
    assert found == expected
    assert run_command(capsys, "test", "--mappings", old / "mappings")[0] == 0
    assert run_command(capsys, "upgrade", old)[:2] == (0, "No file needs changing.\n")


def test_an_edit_to_a_file_that_has_gone_is_set_aside_and_named(old, capsys):
    name = "layers/core/hookmap/pipeline/lane.py"
    (old / name).write_text(mine := (old / name).read_text() + "# ours\n")
    code, out, _ = run_command(capsys, "upgrade", old)
    assert code == 1
    assert f"Your file is kept as before-upgrade/0.1.0/{name}" in out
    assert (old / "before-upgrade/0.1.0" / name).read_text() == mine


def test_a_conflict_is_marked_once_and_named_until_it_is_resolved(new, capsys, monkeypatch):
    files = own_files()
    files["template.yaml"] = files["template.yaml"].replace(b"Outputs:\n", b"Outputs: # theirs\n")
    monkeypatch.setattr(upgrade, "own_files", lambda: files)
    edit(new / "template.yaml", "Outputs:\n", "Outputs: # ours\n")
    marked = "<<<<<<< yours\nOutputs: # ours\n||||||| before\nOutputs:\n=======\nOutputs: # theirs\n>>>>>>> hookmap\n"
    for _ in range(2):
        code, out, _ = run_command(capsys, "upgrade", new)
        assert code == 1
        assert "template.yaml: your edits conflict" in out
        assert (new / "template.yaml").read_text().count(marked) == 1
    edit(new / "template.yaml", marked, "Outputs: # both\n")
    assert run_command(capsys, "upgrade", new)[0] == 0


def test_windows_line_ends_and_a_deleted_workflow_are_no_edits_to_undo(new, capsys):
    (new / WORKFLOW_FILE).unlink()
    (new / "template.yaml").write_bytes((new / "template.yaml").read_bytes().replace(b"\n", b"\r\n"))
    assert run_command(capsys, "upgrade", new)[:2] == (0, "No file needs changing.\n")


@pytest.mark.parametrize(
    ("before", "after", "code"),
    [
        (f'"version": "{version("hookmap")}"', '"version": "99.0"', "newer_format"),
        ('"digests": {', '"digests": {"../other": "0",', "unreadable_file"),
        ("{", "", "unreadable_file"),
    ],
)
def test_a_record_that_cannot_be_followed_changes_nothing(new, capsys, before, after, code):
    edit(new / ORIGIN_FILE, before, after)
    files = contents(new)
    exit_code, _, err = run_command(capsys, "upgrade", new)
    assert (exit_code, contents(new)) == (2, files)
    assert code in err


def test_another_folder_is_refused(tmp_path, capsys):
    assert "no_project" in run_command(capsys, "upgrade", tmp_path)[2]
    assert contents(tmp_path) == {}


TEXTS = st.lists(st.sampled_from("abcde"), min_size=1, max_size=8).map(lambda lines: "\n".join(lines) + "\n")


@given(TEXTS, TEXTS)
def test_a_change_on_one_side_or_alike_on_both_is_the_result(base, changed):
    assert merge_text(base, changed, base) == merge_text(base, base, changed) == changed
    assert merge_text(base, changed, changed) == changed


def test_the_workflow_fails_on_a_fault_in_any_environment(new):
    *_, step = YAML(typ="safe").load(new / WORKFLOW_FILE)["jobs"]["mappings"]["steps"]
    (new / "mappings/environments").mkdir()
    (new / "mappings/environments/staging.yaml").write_text("mappings: {paymnets: {destination: {table: X}}}")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-ec", step["run"]], cwd=new, env=env, capture_output=True, text=True)
    assert ", 0 failed" in done.stdout
    assert done.returncode == 2
    assert 'no mapping "paymnets" to override' in done.stderr


def test_the_workflow_installs_from_where_the_cli_came():
    record = {"url": "https://git.example.com/hookmap", "vcs_info": {"vcs": "git", "commit_id": "abc123"}}
    assert _installed_from(record) == "git+https://git.example.com/hookmap@abc123"
    assert _installed_from({"url": "file:///wheels/hookmap.whl"}) is None


def test_version(capsys):
    assert run_command(capsys, "--version")[:2] == (0, f"hookmap {version('hookmap')}\n")
