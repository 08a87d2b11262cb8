"""Time the inspector in Chromium on a run, by default one of 10,000 made-up test images."""

import argparse
import json
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from playwright.sync_api import Page

from generators.synthetic import write_arrays
from support.browser import HEADERS, chromium, fetch, inspector
from support.common import explain

ROUNDS = 5
# From the click to the frame that shows the new prediction.
WHAT_IF = """async () => {
  const start = performance.now();
  document.querySelector("#waterfall [type=checkbox]").click();
  const main = document.querySelector("main");
  await new Promise((done) =>
    new MutationObserver(() => main.ariaBusy || done()).observe(main, { attributes: true }));
  await new Promise(requestAnimationFrame);
  return performance.now() - start;
}"""


def report(title: str, milliseconds: list[float]) -> None:
    spread = f"{min(milliseconds):.0f} to {max(milliseconds):.0f}"
    print(
        f"{title}: {statistics.median(milliseconds):.0f} ms ({spread}, {len(milliseconds)} times)"
    )


def what_if(page: Page, address: str, image: int) -> float:
    page.goto(f"{address}/images/{image}")
    return float(page.evaluate(WHAT_IF))


def measure(run: Path) -> None:
    with chromium() as browser:
        page, first_views = browser.new_page(extra_http_headers=HEADERS), []
        for _ in range(ROUNDS):
            start = time.perf_counter()
            with inspector(run) as address:
                page.goto(address, wait_until="load")
                first_views.append(1000 * (time.perf_counter() - start))
        report("From starting the server to the first view", first_views)
        with inspector(run) as address, ThreadPoolExecutor() as pool:
            report("What if", [what_if(page, address, image) for image in range(4 * ROUNDS)])
            edits = json.dumps({"exclude": [page.inner_text("#waterfall a")]}).encode()
            refit, during = pool.submit(fetch, f"{address}/api/refit", edits), []
            while not refit.done():
                during.append(what_if(page, address, 0))
            refit.result()
            report("What if, during a refit", during)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, nargs="?")
    run = parser.parse_args().run
    with tempfile.TemporaryDirectory() as name:
        if run is None:
            config, run = write_arrays(Path(name), 20_000, 10_000, 824, 100), Path(name) / "run"
            explain("--config", config, "--out", run, "--set", "report.baselines=false")
        measure(run)
