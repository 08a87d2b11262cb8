"""Measure `explain label`: what its chosen labels teach, its intervals, and its waits.

A set is a folder with train/CLASS and test/CLASS. A script labels the training pictures truthfully,
from one flat folder, and every accuracy is measured on the set's own test pictures.
"""

import argparse
import csv
import json
import os
import random
import re
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Page

from support.browser import admit, chromium, fetch, labelling
from support.common import BUILD, explain

SEEDS = 5
LABELS_PER_CLASS = 4
BATCH = 5

INTERVAL_TRIALS = 40
ANSWERS_PER_TRIAL = 100

LARGE_COUNT = 20_000
TIMED_KEYS = 200
QUERIES = ["a rusty can", "a green bottle", "a bird on a branch", "scratches on steel", "a cell"]

# This script presses a key, and returns the milliseconds until the next picture has been drawn.
PRESS_KEY = """async () => {
  const shown = document.querySelector("#shown");
  const start = performance.now();
  const loaded = new Promise((resolve) => shown.addEventListener("load", resolve, { once: true }));

  const key = document.querySelector("#accept") ? "Enter" : "1";
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  await loaded;
  await shown.decode();
  await new Promise(requestAnimationFrame);

  return performance.now() - start;
}"""

# This script searches, and returns the milliseconds until the list of matches has been drawn.
SEARCH = """async (words) => {
  const field = document.querySelector("[name=words]");
  field.value = words;

  const start = performance.now();
  field.form.requestSubmit();
  await new Promise((resolve) => document.addEventListener("redrawn", resolve, { once: true }));
  await new Promise(requestAnimationFrame);

  return performance.now() - start;
}"""

Row = tuple[str, str, str]


@dataclass
class Pool:
    """A set's training pictures in `all/pool`, and its test pictures in `all/test`."""

    home: Path
    truth: dict[str, str]
    classes: list[str]

    @staticmethod
    def lay_out(source: Path, home: Path) -> "Pool":
        truth = {}
        for split, folder in (("train", "all/pool"), ("test", "all/test")):
            (home / folder).mkdir(parents=True)
            for index, file in enumerate(sorted(source.glob(f"{split}/*/*"))):
                image = f"{folder}/{index}{file.suffix}"
                (home / image).symlink_to(file.resolve())
                truth[image] = file.parent.name

        return Pool(home, truth, sorted(set(truth.values())))

    def rows_in(self, folder: str, split: str) -> list[Row]:
        return [(image, label, split) for image, label in self.truth.items() if folder in image]

    def write(self, rows: list[Row]) -> Path:
        with open(self.home / "labels.csv", "w", newline="") as file:
            csv.writer(file).writerows([("image", "label", "split"), *rows])
        return self.home / "labels.csv"

    def ask(self, rows: list[Row], count: int, seed: int, folder: str) -> tuple[list[Row], str]:
        """Return the next pictures with their true labels, and what is said of the accuracy."""
        command = [BUILD / "explain", "label", self.home / folder, "--labels", self.write(rows)]
        command += ["--classes", ",".join(self.classes), "--next", count, "--seed", seed]
        done = subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True)

        asked = csv.DictReader(done.stdout.splitlines())
        return [(it["image"], self.truth[it["image"]], it["split"]) for it in asked], done.stderr

    def label(self, train_count: int, seed: int, batch: int) -> list[Row]:
        """Answer until there are that many training labels."""
        rows: list[Row] = []
        while len(training(rows)) < train_count:
            for row in self.ask(rows, batch, seed, "all/pool")[0]:
                if len(training(rows)) < train_count or row[2] == "test":
                    rows.append(row)
        return rows

    def accuracy_of_guesses(self, rows: list[Row]) -> float:
        _, said = self.ask(training(rows) + self.rows_in("all/test", "test"), 0, 0, "all")
        right, count = re.findall(r"right on (\d+) of the (\d+)", said)[0]
        return 100 * int(right) / int(count)

    def accuracy_of_model(self, rows: list[Row]) -> float:
        """Train the full model. It is wrong about every picture of a class that it never saw."""
        trained = {label for _, label, _ in training(rows)}
        tests = self.rows_in("all/test", "test")
        known = [row for row in tests if row[1] in trained]

        table = self.write(training(rows) + known)
        settings = ["--set=report.baselines=false", "--set=seen.test_words=false"]
        command = [BUILD / "explain", "--images", table, *settings, "--out", self.home / "run"]
        subprocess.run(list(map(str, command)), check=True, capture_output=True)

        lines = (self.home / "run/explanations.jsonl").read_text().splitlines()
        answers = [json.loads(line) for line in lines]
        return 100 * sum(it["label"] == it["prediction"] for it in answers) / len(tests)


def training(rows: list[Row]) -> list[Row]:
    return [row for row in rows if row[2] == "train"]


def compare_choices(pool: Pool) -> str:
    count = LABELS_PER_CLASS * len(pool.classes)
    everything = pool.rows_in("all/pool", "train")
    chosen = [pool.label(count, seed, BATCH) for seed in range(SEEDS)]
    drawn = [random.Random(seed).sample(everything, count) for seed in range(SEEDS)]

    figures = [pool.accuracy_of_guesses([])]
    for measure in (pool.accuracy_of_guesses, pool.accuracy_of_model):
        figures += [statistics.mean(map(measure, tables)) for tables in (drawn, chosen)]
        figures.append(measure(everything))
    return " | ".join(f"{figure:.1f}" for figure in figures)


def count_covering(pool: Pool) -> str:
    covered = 0
    for seed in range(INTERVAL_TRIALS):
        rows = pool.label(ANSWERS_PER_TRIAL * 4 // 5, seed, 4 * BATCH)
        _, said = pool.ask(rows, 0, seed, "all/pool")
        low, high = re.findall(r"expect (\d+)% to (\d+)%", said)[0]
        covered += int(low) <= pool.accuracy_of_guesses(rows) <= int(high)
    return f"{covered} of {INTERVAL_TRIALS}"


def print_times(title: str, milliseconds: list[float]) -> None:
    median = statistics.median(milliseconds)
    high = statistics.quantiles(milliseconds, n=20, method="inclusive")[-1]
    print(f"{title}: median {median:.0f} ms, 95% within {high:.0f}, most {max(milliseconds):.0f}")


def time_keys(page: Page, address: str) -> list[float]:
    page.goto(f"{address}/label")
    times = []
    for _ in range(TIMED_KEYS):
        # Nobody answers sooner than this.
        page.wait_for_timeout(200)
        times.append(float(page.evaluate(PRESS_KEY)))
    return times


def time_searches(page: Page, address: str) -> list[float]:
    page.goto(f"{address}/label/grid")
    times = []
    for words in QUERIES:
        page.wait_for_timeout(1000)
        times.append(float(page.evaluate(SEARCH, words)))
    return times


def time_large_folder(sets: list[Path], home: Path) -> None:
    """The folder repeats the sets' pictures, so that the cache spares half an hour of embedding."""
    files = sorted(file for source in sets for file in source.glob("*/*/*"))
    classes = ",".join(sorted({file.parent.name for file in files}))
    (home / "large").mkdir()
    for index in range(LARGE_COUNT):
        file = files[index % len(files)]
        os.symlink(file.resolve(), home / f"large/{index}{file.suffix}")

    start = time.perf_counter()
    explain("search", home / "large", QUERIES[0])
    print(f"explain search: {time.perf_counter() - start:.1f} s")

    options = ["--classes", classes, "--labels", home / "large.csv"]
    with labelling(home / "large", *options) as (_, address), chromium() as browser:
        while json.loads(fetch(f"{address}/api/label/classes"))["embedded"] < LARGE_COUNT:
            time.sleep(1)
        page = browser.new_page()
        admit(page, address)

        print_times(f"A key, with {classes.count(',') + 1} classes", time_keys(page, address))
        print_times("A search", time_searches(page, address))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--only", choices=["choices", "intervals", "waits"])
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        pools = {it.name: Pool.lay_out(it, home / it.name) for it in arguments.sets}

        if arguments.only in (None, "choices"):
            print("| Set | Names | Guesses: random | chosen | all | Model: random | chosen | all |")
            for title, pool in pools.items():
                print(f"| {title} | {compare_choices(pool)} |", flush=True)
        if arguments.only in (None, "intervals"):
            for title, pool in pools.items():
                print(f"{title}: the interval holds in {count_covering(pool)}", flush=True)
        if arguments.only in (None, "waits"):
            time_large_folder(arguments.sets, home)


if __name__ == "__main__":
    main()
