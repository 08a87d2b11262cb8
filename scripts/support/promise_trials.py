"""Trains models through the command line, and records what they promise and what is true.

Trials come in pairs. The two models of a pair learn from different samples, and each is the other's
rival in the test of `--versus`.
"""

import json
import shutil
import subprocess
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from support import common
from support.promise_conditions import WATCHED_CLASS, Design, Fix, Pool, Task, World

# An evaluation reports on the rate of `--max-error` that is asked for, and always on the others.
# The laxest rates are here because the hardest conditions decline all the rest.
ASKED_ERROR_RATE = 0.25
ERROR_RATES = [0.01, 0.02, 0.05, 0.1, ASKED_ERROR_RATE]
RECALLS = [0.95, 0.9, 0.7, 0.5]
FALSE_ALARM_RATE = 0.02

# The measurements of one trial, in a form that can be saved as JSON.
Trial = dict[str, Any]


@dataclass(frozen=True)
class Reply:
    """What a command printed."""

    output: str
    messages: str

    @cached_property
    def json(self) -> Any:
        return json.loads(self.output)

    def warning_about(self, words: str) -> str | None:
        """Return the first warning that has these words."""
        warnings = [line for line in self.messages.splitlines() if line.startswith("warning:")]
        return next((line for line in warnings if words in line), None)


def explain(*arguments: object) -> Reply:
    """Run the program on one thread, and fail with its own message if it does."""
    command = [str(part) for part in (common.BUILD / "explain", *arguments, "--threads=1")]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0:
        raise RuntimeError(f"{' '.join(command[:6])} failed: {result.stderr}")

    return Reply(result.stdout, result.stderr)


def row_of(picture: str) -> int:
    """Return the row of a ready embedding, from a name such as `train.npy#12`."""
    return int(picture.rpartition("#")[2])


class Sample:
    """A training set with its test split, and the runs that are made from it."""

    def __init__(self, world: World, folder: Path, rng: np.random.Generator) -> None:
        design = world.design
        self.world = world
        self.folder = folder
        self.train = world.draw(world.rows, design.train_share, rng).repeat(design.repeats)
        self.population = np.setdiff1d(world.rows, self.train)

        splits = {"train": self.train}
        if not design.folds:
            splits["test"] = world.draw_test(self.population, rng)

        self.config = world.write(folder / "data", splits, rng)
        self.labels = world.training_labels(self.train, rng)
        np.save(folder / "data/train_labels.npy", self.labels)

    def train_on(self, config: Path, name: str) -> Path:
        design = self.world.design
        options = [f"--folds={design.folds}"] if design.folds else []
        if design.balance:
            options.append("--balance")

        explain("run", "--config", config, *options, "--out", self.folder / name)
        return self.folder / name

    @cached_property
    def first_run(self) -> Path:
        return self.train_on(self.config, "first")

    @cached_property
    def doubts(self) -> list[Any]:
        labels = explain("audit", self.first_run, "--json").json["labels"]
        return [label for label in labels if label["score"] > 0]

    def run_after(self, fix: Fix | None) -> Path:
        """Return the run that the user ends up with."""
        if fix is None or not self.doubts:
            return self.first_run

        if fix is Fix.CORRECT_THE_DATA:
            return self.run_on_checked_labels()

        edits = []
        for doubt in self.doubts:
            if fix is Fix.RELABEL:
                edits += ["--relabel", doubt["image"], doubt["suggested"]]
            else:
                edits += ["--leave-out", doubt["image"]]

        explain("fix", self.first_run, *edits, "--out", self.folder / fix.name)
        return self.folder / fix.name

    def run_on_checked_labels(self) -> Path:
        doubted = [row_of(doubt["image"]) for doubt in self.doubts]
        labels = self.labels.copy()
        labels[doubted] = self.world.labels[self.train[doubted]]

        data = shutil.copytree(self.config.parent, self.folder / "checked-data")
        np.save(data / "train_labels.npy", labels)
        return self.train_on(data / self.config.name, "checked")


class Pair:
    """Two trials of one design. Conditions that differ only in their fix share a pair."""

    def __init__(self, pool: Pool, design: Design, number: int, scratch: Path) -> None:
        self.seed = [zlib.crc32(design.name.encode()), number]
        self.scratch = scratch
        self.rng = np.random.default_rng(self.seed)
        self.world = World(pool, design, self.rng)
        self.samples = [Sample(self.world, scratch / name, self.rng) for name in "ab"]
        self.weak_run = self.train_weak_model()

    def train_weak_model(self) -> Path:
        """Train a clearly worse model, on one picture of each of the pool's classes."""
        train = self.rng.permutation(np.unique(self.samples[0].train))
        _, firsts = np.unique(self.world.pool.classes[train], return_index=True)

        # A run needs a test split, but this one's results are never read.
        splits = {"train": train[firsts], "test": self.samples[0].population[:10]}
        config = self.world.write(self.scratch / "weak-data", splits, self.rng)

        # Unbalanced, it would never predict a rare class, and so would be nearly always right.
        options = ["--balance"] if self.world.design.task is Task.RARE_CLASS else []
        explain("run", "--config", config, *options, "--out", self.scratch / "weak")
        return self.scratch / "weak"

    def trials(self, fix: Fix | None) -> list[Trial]:
        """Measure every promise on each of the two models."""
        # A condition's results must not depend on which others were run before it.
        self.rng = np.random.default_rng([*self.seed, 1])
        runs = [sample.run_after(fix) for sample in self.samples]
        level = self.level_population(runs[0], runs[1])

        trials = []
        for sample, run, rival in zip(self.samples, runs, reversed(runs), strict=True):
            trial = self.measure_promises(sample, run)
            test = self.write_test(self.world.draw_test(level, self.rng))
            trial["versus_equal"] = compare(test, run, rival)
            trial["versus_worse"] = compare(test, run, self.weak_run)
            trials.append(trial)

        return trials

    def write_test(self, rows: np.ndarray) -> Path:
        """Write pictures to evaluate on. A config must name a training split, which is not read."""
        splits = {"train": rows[:1], "test": rows}
        return self.world.write(self.scratch / "test", splits, self.rng)

    def level_population(self, run: Path, rival: Path) -> np.ndarray:
        """Return pictures that neither model has seen, and on which both are equally accurate."""
        rows = np.intersect1d(self.samples[0].population, self.samples[1].population)
        versus = evaluate(self.write_test(rows), run, "--versus", rival).json["versus"]

        wins = []
        for side in ("prediction", "other"):
            won = [each for each in versus["disagreements"] if each[side] == each["label"]]
            wins.append([row_of(each["image"]) for each in won])

        fewer, more = sorted(wins, key=len)
        surplus = self.rng.permutation(more)[len(fewer) :]
        return np.delete(rows, surplus.astype(int))

    def measure_promises(self, sample: Sample, run: Path) -> Trial:
        """Ask for each promise, and measure its truth on all pictures outside the training set."""
        options = [f"--min-recall={WATCHED_CLASS}={recall}" for recall in RECALLS]
        options += [f"--max-error={ASKED_ERROR_RATE}", f"--false-alarms={FALSE_ALARM_RATE}"]
        reply = evaluate(self.write_test(sample.population), run, *options)

        recalls = reply.json["min_recall"]
        for check in recalls:
            check["reason"] = reply.warning_about(f"a recall of {check['min_recall']}:")

        # Too few pictures of a rare class are left to measure its recall, so the rest are added.
        if self.world.design.watched_share < 1:
            watched = np.setdiff1d(np.flatnonzero(self.world.is_watched), sample.train)
            on_watched = evaluate(self.write_test(watched), run, *options).json["min_recall"]
            for check, better in zip(recalls, on_watched, strict=True):
                check["caught"] = better["caught"]

        errors = [row for row in reply.json["holding_back"] if row["max_error"] in ERROR_RATES]
        errors.append(reply.json["max_error"])
        for row in errors:
            if row["threshold"] is None:
                row["reason"] = self.reason_to_decline(sample, run, row["max_error"])

        return {
            "accuracy": reply.json["accuracy"],
            "interval": common.read_metrics(run)["accuracy_interval"],
            "max_error": errors,
            "min_recall": recalls,
            "unfamiliar": reply.json["unfamiliar"],
            "unfamiliar_reason": reply.warning_about("false alarms"),
        }

    def reason_to_decline(self, sample: Sample, run: Path, max_error: float) -> str | None:
        """Return what a user who asks for this error rate is told."""
        reply = evaluate(self.write_test(sample.population[:10]), run, f"--max-error={max_error}")
        return reply.warning_about(f"an error of {max_error}:")


def evaluate(config: Path, run: Path, *options: object) -> Reply:
    return explain("evaluate", config, "--model", run, "--json", *options)


def compare(config: Path, run: Path, rival: Path) -> dict[str, Any]:
    """Return the verdict of `--versus`, and how far the first model leads on these pictures."""
    versus = evaluate(config, run, "--versus", rival).json["versus"]
    lead = versus["only_this_right"] - versus["only_other_right"]
    return {
        "could_be_chance": versus["could_be_chance"],
        "too_few_to_tell": versus["too_few_to_tell"],
        "lead": lead / versus["images"],
    }
