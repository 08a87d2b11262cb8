"""Runs the program on a dataset, and reads what it made of it."""

import re
import shlex
import subprocess
from pathlib import Path

from support.common import BUILD, TINY_ENCODER

AS_GIVEN = {"box, flat": (4, 2), "cup & lid": (4, 2), "jar": (4, 2)}
AS_DRAWN = dict.fromkeys(AS_GIVEN, (5, 1))


def call(*arguments):
    command = [str(part) for part in (BUILD / "explain", *arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def dry_run(images, *options):
    return call("--images", images, "--dry-run", "--out", "preview", *options)


def counts(result):
    """Return each class's number of training and test pictures, from a dry run."""
    assert result.returncode == 0, result.stderr
    rows = re.findall(r"^ +(\d+) +(\d+)  (.+)$", result.stdout, re.MULTILINE)
    return {name: (int(train), int(test)) for train, test, name in rows}


def refusal(result):
    assert result.returncode == 1, result.stdout + result.stderr
    return result.stderr.splitlines()[-1]


def follow_advice(result):
    """Run the command with which a refusal ends."""
    _, _, command = refusal(result).partition("as in: explain ")
    assert command, result.stderr
    return call(*shlex.split(command))


def train(images, *options, out="run"):
    """Train with a tiny encoder, and return the run's folder."""
    Path("words.txt").write_text("fur\nsand\nglass\nwheels\n")
    tiny = ["--encoder", TINY_ENCODER, "--concepts", "words.txt"]

    result = call("--images", images, *tiny, *options, "--out", out)
    assert result.returncode == 0, result.stderr
    return Path(out).resolve()


def put_by_class(export, folder=""):
    for example in export.examples:
        export.put(f"{folder}{example.label}/{example.name}", example.png)


def put_table(export, name, cells_of, titles="image,label", folder_of=lambda index: ""):
    """Write the pictures, and a table with a row for each."""
    rows = [titles]
    for index, example in enumerate(export.examples):
        path = folder_of(index) + example.name
        export.put(path, example.png)
        rows.append(f"{path},{cells_of(index, example)}")

    export.put_lines(name, rows)
    return export.folder / name
