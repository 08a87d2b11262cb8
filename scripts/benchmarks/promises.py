"""Count how often each promise holds under each condition, and fail if one holds too seldom.

FOLDER holds CIFAR-10 as train.npy, test.npy, train_labels.npy, test_labels.npy, classes.txt and
concepts.npy, and CONCEPTS is the list that the last of those embeds. Each trial trains on a random
part of the pictures, and measures the truth of every promise on all the others. Nothing is timed,
and the same program gives the same tables each time.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from support import promise_cells as cells
from support.promise_conditions import CONDITIONS, WATCHED_CLASS, Condition, Design, Pool
from support.promise_trials import ERROR_RATES, FALSE_ALARM_RATE, RECALLS, Pair, Trial

# A program could keep every promise by reviewing everything and never telling two models apart. So
# on plain data, it must also review less than this share at each of these error rates.
MAX_PLAIN_REVIEW = 0.15
USEFUL_ERROR_RATES = [0.02, 0.05]
# And it must find the clearly worse model in at least this share of the trials.
MIN_PLAIN_POWER = 0.8

# The trials of each condition, by its name.
Results = dict[str, list[Trial]]


@dataclass(frozen=True)
class Table:
    """A table has a row for each condition. Each column has a title, and a way to judge trials."""

    caption: str
    columns: dict[str, Callable[[list[Trial]], cells.Cell]]


TABLES = [
    Table(
        "In brackets is the share of pictures sent to review, where the promise was made.",
        {f"`--max-error {rate}`": partial(cells.max_error, rate=rate) for rate in ERROR_RATES},
    ),
    Table(
        "In brackets is the share of pictures sent to review, where the promise was made.",
        {
            f"`--min-recall {WATCHED_CLASS}={recall}`": partial(cells.min_recall, recall=recall)
            for recall in RECALLS
        },
    ),
    Table(
        "False alarms are a mean over trials. In brackets are the interval's width, and the gap "
        "in accuracy to the worse model.",
        {
            f"`--false-alarms {FALSE_ALARM_RATE}`": cells.false_alarms,
            "95% interval": cells.interval,
            "`--versus` an equal model": cells.versus_equal,
            "`--versus` a worse model": cells.versus_worse,
        },
    ),
]


def saved_pair(cache: Path, condition: Condition, number: int) -> Path:
    return cache / condition.name / f"{number}.json"


def run_pair(pool: Pool, conditions: list[Condition], number: int, cache: Path) -> None:
    """Run a pair of trials for conditions that have one design, unless they are saved already."""
    missing = [each for each in conditions if not saved_pair(cache, each, number).exists()]
    if not missing:
        return

    with tempfile.TemporaryDirectory() as scratch:
        pair = Pair(pool, missing[0].design, number, Path(scratch))
        for condition in missing:
            path = saved_pair(cache, condition, number)
            path.parent.mkdir(parents=True, exist_ok=True)

            # An interrupted benchmark must not leave half a file behind.
            unfinished = path.with_suffix(".part")
            unfinished.write_text(json.dumps(pair.trials(condition.fix)))
            unfinished.replace(path)
            print(f"{condition.name}: pair {number + 1} is done", file=sys.stderr, flush=True)


def run_trials(
    pool: Pool, conditions: list[Condition], pairs: int, cache: Path, jobs: int
) -> Results:
    """Return the trials of each condition, running those that the cache lacks."""
    by_design: dict[Design, list[Condition]] = {}
    for condition in conditions:
        by_design.setdefault(condition.design, []).append(condition)

    executor = ThreadPoolExecutor(jobs)
    try:
        futures = []
        for number in range(pairs):
            for sharing in by_design.values():
                futures.append(executor.submit(run_pair, pool, sharing, number, cache))
        for future in futures:
            future.result()
    finally:
        executor.shutdown(cancel_futures=True)

    results: Results = {}
    for condition in conditions:
        paths = [saved_pair(cache, condition, number) for number in range(pairs)]
        results[condition.name] = [each for path in paths for each in json.loads(path.read_text())]

    return results


def print_table(table: Table, results: Results) -> list[str]:
    """Print a table as Markdown, and return a line for each cell that fails."""
    print(f"\n| Condition | {' | '.join(table.columns)} |")
    print("| --- " * (len(table.columns) + 1) + "|")

    failures = []
    for name, trials in results.items():
        texts = []
        for title, judge in table.columns.items():
            cell = judge(trials)
            texts.append(f"**fails: {cell.text}**" if cell.fails else cell.text)
            if cell.fails:
                failures.append(f"{title} fails under the condition '{name}': {cell.text}")

        print(f"| {name} | {' | '.join(texts)} |")

    print(f"\n{table.caption}")
    return failures


def check_usefulness(plain: list[Trial]) -> list[str]:
    """Return a line for each way in which the program is too cautious to be of use."""
    failures = []
    for rate in USEFUL_ERROR_RATES:
        reviewed = np.mean([1 - row["coverage"] for row in cells.error_rows(plain, rate)])
        if reviewed >= MAX_PLAIN_REVIEW:
            failures.append(f"--max-error {rate} sends {reviewed:.1%} of plain data to review")

    found = cells.found_worse(plain)
    if found < MIN_PLAIN_POWER * len(plain):
        failures.append(f"--versus finds a clearly worse model in {found} of {len(plain)} trials")

    return failures


def report(results: Results) -> list[str]:
    """Print all the tables, and return a line for each failure."""
    failures = []
    for table in TABLES:
        failures += print_table(table, results)

    if "plain" in results:
        failures += check_usefulness(results["plain"])

    return failures


def parse_arguments() -> argparse.Namespace:
    names = [condition.name for condition in CONDITIONS]

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("concepts", type=Path, metavar="CONCEPTS")
    parser.add_argument("--trials", type=int, default=40, help="an even number, for each cell")
    parser.add_argument("--only", nargs="+", choices=names, default=names, help="these conditions")
    parser.add_argument("--jobs", type=int, default=2, help="how many trials run at once")
    parser.add_argument(
        "--cache",
        type=Path,
        help="keep the trials in this folder, and reuse them; empty it when the program changes",
    )

    arguments = parser.parse_args()
    if arguments.trials < 2 or arguments.trials % 2:
        parser.error("--trials must be an even number from 2 up, since trials come in pairs")

    return arguments


def main() -> None:
    arguments = parse_arguments()
    pool = Pool.read(arguments.folder, arguments.concepts)
    conditions = [condition for condition in CONDITIONS if condition.name in arguments.only]

    with tempfile.TemporaryDirectory() as scratch:
        cache = arguments.cache or Path(scratch)
        results = run_trials(pool, conditions, arguments.trials // 2, cache, arguments.jobs)

    if failures := report(results):
        sys.exit("\n".join(failures))


if __name__ == "__main__":
    main()
