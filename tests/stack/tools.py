"""The programs that `make tools` installs, run so that they can reach nothing but loopback."""

import json
import os
import platform
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest

from tests.support.marks import runs_the_stack
from tests.support.shared import ROOT

RUNTIME_PYTHON = ROOT / ".venv-runtime/bin/python3.13"

# One group, so that one worker takes them all and builds once.
slow = [
    runs_the_stack,
    pytest.mark.xdist_group("stack"),
]


def run(*command, **options):
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def sam(*arguments, cwd, scratch, **env):
    home = scratch / "sam-home"
    home.mkdir(exist_ok=True)
    (home / "metadata.json").write_text(json.dumps({"lastVersionCheck": 9999999999}))  # So it looks for no update.
    env |= {
        "__SAM_CLI_APP_DIR": str(home),
        "DOCKER_HOST": f"unix://{scratch}/no-docker",
        "PATH": f"{RUNTIME_PYTHON.parent}{os.pathsep}{os.environ['PATH']}",
        "LAYER_ARCH": platform.machine(),  # The tests run what they build.
    }
    return run(ROOT / ".venv-sam/bin/sam", *arguments, cwd=cwd, env=os.environ | env)


def eventually(check, seconds=60):
    """The first true value of `check`."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return value


@contextmanager
def running(*command, **options):
    process = subprocess.Popen([str(part) for part in command], **options)
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.communicate(timeout=15)
        except subprocess.TimeoutExpired:
            process.kill()
            process.communicate()


@contextmanager
def ministack(scratch, **function_env):
    """Gives its address. Its functions inherit its environment, which is how they get `function_env`."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    endpoint = f"http://127.0.0.1:{port}"
    env = {
        "AWS_ENDPOINT_URL": endpoint,
        "BIND_HOST": "127.0.0.1",
        "GATEWAY_PORT": str(port),
        "MINISTACK_HOST": "127.0.0.1",
        "SFTP_ENABLED": "0",
        "IOT_MTLS_ENABLED": "0",
        "DOCKER_HOST": f"unix://{scratch}/no-docker",  # With a Docker, it would remove containers as it starts.
        "TMPDIR": str(scratch),
    }
    log = scratch / "ministack.log"
    command = ROOT / ".venv-ministack/bin/ministack"
    with log.open("w") as out, running(command, env=os.environ | env | function_env, stdout=out, stderr=out) as process:

        def listening():
            assert process.poll() is None, log.read_text()
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        eventually(listening)
        yield endpoint
