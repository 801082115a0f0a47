"""Driving the real dashboard in Chromium. The click benchmark uses this too."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

NAMES = ["chromium", "chromium-browser", "google-chrome", "chrome"]
PLACES = [
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
]
PATIENCE_MS = 180_000
TOKEN = "a-token-for-the-tests"
ODD_NAME = "![x](http://127.0.0.1:9/a.png) **b** <i>c</i> :smile:"
ODD_STATES = ["> 65", "<img src=http://127.0.0.1:9/b.png>", "=1+1", "$a$ _b_"]


def find_chromium():
    found = [os.environ.get("NGM_CHROMIUM"), *map(shutil.which, NAMES), *PLACES]
    return next((path for path in found if path and Path(path).exists()), None)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def start_server(workspace, folder, port, *options):
    """The `ngm` command, started in `folder`, with its output in `server.log` there."""
    usual = ["--no-browser", "--port", str(port), "--workspace", str(workspace)]
    with (Path(folder) / "server.log").open("ab") as log:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "ngm", *map(str, options), *usual],
            cwd=folder,
            env=os.environ | {"NGM_TOKEN": TOKEN},
            stdout=log,
            stderr=log,
        )


@contextlib.contextmanager
def server(workspace, folder, *options, port=None):
    """Yields its port, once it answers."""
    process = start_server(workspace, folder, port := port or free_port(), *options)
    try:
        for _ in range(600):
            with contextlib.suppress(OSError):
                urllib.request.urlopen(f"http://127.0.0.1:{port}/_stcore/health").close()
                break
            assert process.poll() is None
            time.sleep(0.1)
        yield port
    finally:
        process.terminate()
        process.wait()


class Dashboard:
    def __init__(self, page):
        self.page = page
        self.requests = []
        self.script_errors = []
        page.on("request", lambda request: self.requests.append(request.url))
        page.on("websocket", lambda connection: self.requests.append(connection.url))
        page.on("pageerror", lambda error: self.script_errors.append(error))

    def settle(self):
        self.page.wait_for_timeout(400)
        self.page.wait_for_selector('[data-test-script-state="notRunning"]')
        self.page.wait_for_timeout(200)

    def go(self, title):
        self.page.get_by_role("link", name=title, exact=True).click()
        self.settle()

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).first.click()
        self.settle()

    def pick(self, label, option):
        box = self.page.get_by_role("combobox", name=label)
        box.scroll_into_view_if_needed()  # scrolling would close the list again
        self.page.wait_for_timeout(100)
        box.click()
        self.page.get_by_role("option", name=option, exact=True).click()
        self.settle()

    def choose(self, option):
        self.page.get_by_text(option, exact=True).click()
        self.settle()

    def upload(self, path):
        self.page.locator("input[type=file]").set_input_files(path)
        self.settle()

    def download(self, name):
        with self.page.expect_download() as download:
            self.press(name)
        return download.value.path()

    def sees(self, words):
        expect(self.page.get_by_text(words).first).to_be_visible()

    def box(self, name):
        return self.page.locator(".box", has=self.page.get_by_title(name, exact=True))


@contextlib.contextmanager
def dashboard(port, path=f"?token={TOKEN}"):
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium())
        page = browser.new_context(viewport={"width": 1366, "height": 768}).new_page()
        page.set_default_timeout(PATIENCE_MS)
        opened = Dashboard(page)
        if path is not None:
            page.goto(f"http://127.0.0.1:{port}/{path}")
            opened.settle()
        yield opened
