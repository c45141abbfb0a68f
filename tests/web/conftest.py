"""A trained model, its server and a browser, for the tests of `serve` and of the reports."""

import http.client
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

NET = os.path.abspath(os.environ.get("NET", "net"))
PHOTO = Path("data/mnist-5k/examples/7.png")


class Server:
    def __init__(self, *arguments, token="", program=(NET,)):
        command = [*program, "serve", *map(str, arguments), "--port", "0"]
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, text=True, env={**os.environ, "DUSKNET_TOKEN": token}
        )
        self.url = self.process.stdout.readline().split()[-1]
        self.port = int(self.url.rstrip("/").rsplit(":", 1)[1])

    def ask(self, method, path, body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        connection.request(method, path, body, {name.replace("_", "-"): value for name, value in headers.items()})
        reply = connection.getresponse()
        return reply.status, reply.read().decode()

    def megabytes(self):
        return int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        assert self.process.wait(60) == 0


def net(*arguments):
    return subprocess.run([NET, *map(str, arguments)], check=True, capture_output=True, text=True).stdout


@pytest.fixture(scope="session")
def run(tmp_path_factory) -> Path:
    """The folder of a short run on the digits, where 7 is named <script>."""
    folder = tmp_path_factory.mktemp("run")
    names = folder / "given.names"
    names.write_text("\n".join("<script>window.hit=1</script>" if i == 7 else str(i) for i in range(10)))
    net("train", "cfg/mnist.cfg", "--out", folder, "--set", "epochs=1", "--set", f"names={names}")
    return folder


@pytest.fixture(scope="session")
def server(run) -> Iterator[Server]:
    with Server(run / "mnist.safetensors") as running:
        yield running


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    """Fails the test if the page has an error, or asks for anything from elsewhere."""
    opened, faults = browser.new_page(), []
    opened.on("pageerror", faults.append)
    opened.on(
        "request",
        lambda one: one.url.startswith(("http://127.0.0.1", "file:", "data:", "blob:")) or faults.append(one.url),
    )
    yield opened
    assert not faults
    assert opened.evaluate("window.hit") is None
    opened.close()
