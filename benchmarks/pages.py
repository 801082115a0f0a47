"""The dashboard's speed and memory in headless Chromium: launch, switches, clicks, a registry."""

import contextlib
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

import scale
from common import TABLES, arguments
from ngm.workspace import starting
from ngm.workspace.folder import prepare_workspace
from ngm.workspace.projects import Project

sys.path.append(str(Path(__file__).parent.parent / "tests"))
import browser

CLICKS = 30
PAGES = ["Graph", "Train", "What if", "Compare", "Validate", "Synthesize", "Report", "Data"]
# Milliseconds from a click on a bar to the end of the first frame that shows the new answer.
TIME_A_CLICK = """(bar) => new Promise((done) => {
  const started = performance.now();
  const watcher = new MutationObserver(() => {
    watcher.disconnect();
    requestAnimationFrame(() => setTimeout(() => done(performance.now() - started)));
  });
  watcher.observe(bar.closest(".boxes"), { childList: true, subtree: true });
  bar.click();
})"""
# Milliseconds from a click on a page's link until its script has ended and a frame is drawn.
TIME_A_SWITCH = """(link) => new Promise((done) => {
  const started = performance.now(), app = document.querySelector("[data-test-script-state]");
  new MutationObserver((_, watcher) => {
    if (app.dataset.testScriptState !== "notRunning") return;
    watcher.disconnect();
    requestAnimationFrame(() => setTimeout(() => done(performance.now() - started)));
  }).observe(app, { attributeFilter: ["data-test-script-state"] });
  link.click();
})"""


def sixty_variables(seed: int) -> pd.DataFrame:
    """Thirty numbers and thirty categories, each depending on three earlier columns."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(60, 3_000))
    for at in range(3, 60):
        values[at] += rng.normal(0, 0.4, 3) @ values[rng.choice(at, 3, replace=False)]
    return pd.DataFrame(
        {f"v{at}": np.digitize(v, [-1, 1]) if at % 2 else v.round(2) for at, v in enumerate(values)}
    )


def trained(workspace: Path, table: pd.DataFrame) -> Project:
    """A workspace that has a project is used as it is."""
    if not (projects := Project.all_in(prepare_workspace(workspace))):
        project = Project.create(workspace, "benchmark", table)
        job = starting.train(project, table)
        while job.status().is_running:
            time.sleep(1)
        job.cancel()  # its check
        with job.lock():
            return project
    return projects[0]


def click(ui: browser.Dashboard, number: int) -> float:
    """Sets five findings, then removes them, and so on."""
    bar = ui.box(f"v{1 + 2 * (number % 5)}").locator("[data-bar]").first
    milliseconds = bar.evaluate(TIME_A_CLICK)
    ui.page.wait_for_selector('[data-test-script-state="notRunning"]')
    return milliseconds


def time_clicks(ui: browser.Dashboard, title: str) -> None:
    times = []
    for number in range(CLICKS):
        times.append(click(ui, number))
        ui.page.wait_for_timeout(300)
    middle, slow = np.quantile(times, [0.5, 0.9])
    print(f"{title}: median {middle:.0f} ms, 90th percentile {slow:.0f} ms", flush=True)


def clicks(workspace: Path, seed: int) -> None:
    project = trained(workspace, table := sixty_variables(seed))
    with browser.server(workspace, workspace) as port, browser.dashboard(port) as ui:
        ui.go("What if")
        for view in ("Graph", "List"):
            ui.press(view)
            time_clicks(ui, f"{view} view")
        job = starting.train(project, table)
        while not job.status().losses:
            time.sleep(0.5)
        time_clicks(ui, "List view while a job trains")
        job.delete()
        for _ in range(4):
            (tab := browser.Dashboard(ui.page.context.new_page())).page.goto(ui.page.url)
            tab.sees("Chance of")
        ui.page.bring_to_front()
        time_clicks(ui, "List view with five tabs")


def memory(workspace: Path, seed: int) -> None:
    trained(workspace, sixty_variables(seed))
    with browser.server(workspace, workspace) as port, browser.dashboard(port) as ui:
        [server] = (p for p in psutil.Process().children() if "ngm" in p.cmdline())
        ui.go("What if")
        for number in range(1_001):
            click(ui, number)
            if number in (10, 100, 500, 1_000):
                heap = ui.page.evaluate("performance.memory.usedJSHeapSize")
                sizes = f"server {server.memory_info().rss / 1e6:.0f} MB, tab {heap / 1e6:.0f} MB"
                print(f"After {number:,} clicks: {sizes}", flush=True)


def switches(workspace: Path, data: Path) -> None:
    trained(workspace, TABLES["natality"].read(data))
    with browser.dashboard(browser.free_port(), None) as ui:
        started = time.perf_counter()
        with browser.server(workspace, workspace) as port:
            ui.page.goto(f"http://127.0.0.1:{port}/?token={browser.TOKEN}")
            ui.sees("rows read")
            print(f"Launch to first page: {time.perf_counter() - started:.1f} s")
            ui.page.wait_for_timeout(5_000)  # as a reader would
            times: dict[str, list[float]] = {page: [] for page in PAGES}
            for page in PAGES * 4:
                link = ui.page.get_by_role("link", name=page, exact=True)
                times[page].append(link.evaluate(TIME_A_SWITCH))
                ui.settle()
            for page, (first, *later) in times.items():
                print(f"{page}: first {first:.0f} ms, then {statistics.median(later):.0f} ms")


def held_by_ngm(workspace: Path) -> int:
    """The bytes in memory of the server and its workers."""
    total = 0
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            words = process.cmdline()
            if "-m" in words and str(workspace) in " ".join(words):
                total += process.memory_info().rss
    return total


def registry(folder: Path) -> None:
    """From uploading 4 million rows to a first click."""
    folder.mkdir(exist_ok=True)
    if not (path := folder / "registry.csv").exists():
        scale.write(path, scale.REGISTRY_ROWS)
    workspace, sizes = Path(tempfile.mkdtemp(dir=folder)), [0]

    def watch() -> None:
        while True:
            sizes.append(held_by_ngm(workspace))
            time.sleep(0.5)

    def done(step: str) -> None:
        seconds, peak = time.perf_counter() - started, max(sizes) / 1e9
        print(f"{step}: {seconds:.0f} s so far, at most {peak:.2f} GB in this step", flush=True)
        del sizes[:-1]

    threading.Thread(target=watch, daemon=True).start()
    browser.PATIENCE_MS = 900_000
    with browser.server(workspace, workspace) as port, browser.dashboard(port) as ui:
        started = time.perf_counter()
        ui.upload(path)
        ui.sees("rows read")
        done("Uploaded and read")
        ui.press("Train a model")
        ui.sees("Training carries on")
        done("Training begun")
        ui.sees("Trained in")
        done("Trained")
        ui.press("Ask what if")
        ui.sees("Chance of")
        done("First answer")
        print(f"A click: {statistics.median(click(ui, at) for at in range(5)):.0f} ms")
        done("Clicked")
    Project.last_opened(workspace).delete()


if __name__ == "__main__":
    options = arguments(__doc__, ["clicks", "memory", "switches", "registry"], runs=1)
    with tempfile.TemporaryDirectory() as folder:
        kept = options.keep or Path(folder)
        for name in options.names:
            if name == "switches":
                switches(kept / "natality", options.data)
            elif name == "registry":
                registry(kept / "registry")
            else:
                {"clicks": clicks, "memory": memory}[name](kept / "sixty", options.seed)
