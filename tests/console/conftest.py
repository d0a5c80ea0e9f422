import shutil

import pytest
from playwright.sync_api import expect

from hookmap_tools.console.server import serve_console
from hookmap_tools.local.stack import LocalStack
from tests.support.console import Served, chromium
from tests.support.haste import haste

CONNECTIONS = """\
shopify: {type: shopify}
shop: {type: webhook, auth: token, eventType: $.type}
airtable: {type: airtable}
backend: {type: http, baseUrl: "https://api.example.com"}
"""


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    directory = tmp_path_factory.mktemp("project") / "mappings"
    directory.mkdir()
    (directory / "connections.yaml").write_text(CONNECTIONS)
    with pytest.MonkeyPatch.context() as patch, haste(), LocalStack(directory) as local:
        patch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.mktemp("config")))
        with serve_console(local.stack, directory, local=True) as link:
            yield Served(local, directory, link)


@pytest.fixture
def console(running):
    """With no mapping, in the folder or on the stack."""
    shutil.rmtree(running.directory)
    running.directory.mkdir()
    (running.directory / "connections.yaml").write_text(CONNECTIONS)
    running.local.reload()
    return running


@pytest.fixture(scope="module")
def browser():
    if shutil.which("chromium") is None:
        pytest.skip("the console's browser tests need chromium on PATH")
    expect.set_options(timeout=20_000)
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser, console):
    """Signed in. A script's error, a breach of the content policy or a request to another host fails the test."""
    faults = []
    with browser.new_context(viewport={"width": 1366, "height": 768}, locale="en-GB", timezone_id="UTC") as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("console", lambda line: "Failed to load resource" in line.text or faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith(console.address) or faults.append(sent.url))
        page.goto(console.link)
        expect(page.get_by_text("No mappings yet")).to_be_visible()
        yield page
    assert faults == []
