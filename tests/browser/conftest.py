"""A headless Chromium, and servers for the pages. Without a browser the tests fail."""

import os
import shutil
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest
from selenium.webdriver import Chrome, ChromeOptions, ChromeService
from selenium.webdriver.remote.remote_connection import RemoteConnection

ROOT = Path(__file__).resolve().parents[2]


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--launch-all", action="store_true", help="launch every kernel, which is slow")


def find(variable: str, *names: str) -> str:
    found = os.environ.get(variable) or next(filter(None, map(shutil.which, names)), None)
    assert found, f"install {names[0]}, or set {variable} to its path"
    return found


@contextmanager
def chromium(*flags: str) -> Iterator[Chrome]:
    options = ChromeOptions()
    options.binary_location = find("CHROMIUM", "chromium", "chromium-browser", "google-chrome")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    # Chromium refuses to start its sandbox as root.
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    for flag in ["--headless", "--window-size=1100,800", *quiet, *as_root, *flags]:
        options.add_argument(flag)
    with Chrome(options, ChromeService(find("CHROMEDRIVER", "chromedriver"))) as browser:
        browser.set_script_timeout(600)
        assert isinstance(browser.command_executor, RemoteConnection)
        browser.command_executor.client_config.timeout = 600
        yield browser


@contextmanager
def served(crate: str) -> Iterator[str]:
    command = ["cargo", "xtask", "web", crate, "--port", "0"]
    with subprocess.Popen(
        command, cwd=ROOT, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as server:
        assert server.stdout
        line = next((line for line in server.stdout if line.startswith("Serving ")), None)
        assert line, f"{crate} could not be served"
        try:
            yield line.split()[1]
        finally:
            os.killpg(server.pid, signal.SIGTERM)


@pytest.fixture(scope="session")
def browser() -> Iterator[Chrome]:
    # The software adapter, also where there is a GPU, so that limits are the same everywhere.
    with chromium("--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader") as browser:
        yield browser


@pytest.fixture(scope="session")
def mel_page() -> Iterator[str]:
    with served("examples/web") as address:
        yield address


@pytest.fixture(scope="session")
def checks_page() -> Iterator[str]:
    with served("tests/browser") as address:
        yield address
