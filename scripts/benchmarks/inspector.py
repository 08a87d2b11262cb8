"""Time the inspector in Chromium on a run, by default one of 10,000 synthetic test images."""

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

# This script switches a concept off, and returns the milliseconds until the new prediction shows.
WHAT_IF = """async () => {
  const start = performance.now();
  document.querySelector("#waterfall [type=checkbox]").click();

  const main = document.querySelector("main");
  await new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      if (!main.ariaBusy) resolve();
    });
    observer.observe(main, { attributes: true });
  });
  await new Promise(requestAnimationFrame);

  return performance.now() - start;
}"""


def print_times(title: str, milliseconds: list[float]) -> None:
    median = statistics.median(milliseconds)
    spread = f"{min(milliseconds):.0f} to {max(milliseconds):.0f}"
    print(f"{title}: {median:.0f} ms ({spread}, {len(milliseconds)} times)")


def time_first_view(page: Page, run: Path) -> float:
    """Return the milliseconds from starting the server until its first page has loaded."""
    start = time.perf_counter()
    with inspector(run) as address:
        page.goto(address, wait_until="load")
        return 1000 * (time.perf_counter() - start)


def time_what_if(page: Page, address: str, image: int) -> float:
    """Return the milliseconds that a picture's page takes to answer an edit of its concepts."""
    page.goto(f"{address}/images/{image}")
    return float(page.evaluate(WHAT_IF))


def time_what_ifs_during_refit(page: Page, address: str) -> list[float]:
    """Refit without the first concept on the open page, and time edits until that has finished."""
    edits = json.dumps({"exclude": [page.inner_text("#waterfall a")]}).encode()

    times = []
    with ThreadPoolExecutor() as pool:
        refit = pool.submit(fetch, f"{address}/api/refit", edits)
        while not refit.done():
            times.append(time_what_if(page, address, 0))

        # This raises the refit's error, if it had one.
        refit.result()

    return times


def measure(run: Path) -> None:
    with chromium() as browser:
        page = browser.new_page(extra_http_headers=HEADERS)

        first_views = [time_first_view(page, run) for _ in range(ROUNDS)]
        print_times("From starting the server to the first view", first_views)

        with inspector(run) as address:
            what_ifs = [time_what_if(page, address, image) for image in range(4 * ROUNDS)]
            print_times("What if", what_ifs)
            print_times("What if, during a refit", time_what_ifs_during_refit(page, address))


def train_synthetic_run(scratch: Path) -> Path:
    config = write_arrays(scratch, train=20_000, test=10_000, atoms=824, classes=100)
    explain("--config", config, "--out", scratch / "run", "--set", "report.baselines=false")
    return scratch / "run"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, nargs="?")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        measure(arguments.run or train_synthetic_run(Path(scratch)))


if __name__ == "__main__":
    main()
