"""Time what a user waits for, beside the embedding that cannot be helped or an earlier program."""

import argparse
import json
import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from PIL import Image

from generators.synthetic import write_arrays
from support import common, timing

SIGLIP2 = ("--encoder", "siglip2")
# Training pictures, test pictures, concepts and classes.
SHAPES = {"small": (5000, 2000, 824, 100), "large": (128_116, 5000, 4523, 1000)}


def first_run(scratch: Path, pictures: str, rounds: str = "3") -> None:
    """A run with no list and no cache, on a folder of classes."""

    def cold(*arguments: object) -> None:
        os.environ["EXPLAIN_CACHE"] = tempfile.mkdtemp(dir=scratch)
        common.explain(*arguments, *SIGLIP2, "--images", pictures)

    timers = {
        "embedding alone": timing.timed(partial(cold, "embed", "--out", scratch / "rows.npy")),
        "ours, whole run": timing.timed(partial(cold, "--out", scratch / "run")),
    }
    timing.race("Pictures", timers, len(list(Path(pictures).rglob("*.*"))), int(rounds))


def large_photographs(scratch: Path, source: str) -> None:
    """The same JPEG files at their own size and at 12 megapixels."""
    timers, photographs = {}, common.draw_photographs(Path(source), 100)
    for name, size in (("small", None), ("ours, 12 MP", (4000, 3000))):
        (scratch / name).mkdir()
        for index, image in enumerate(map(Image.open, photographs)):
            image.resize(size or image.size).save(scratch / name / f"{index}.jpg", quality=92)
        call = [*SIGLIP2, "--no-cache", "--images", scratch / name]
        timers[name] = timing.timed(partial(common.embed, scratch, *call))
    timing.race("Photographs", timers, len(photographs), rounds=3)


def classifier(scratch: Path, earlier: str, shape: str) -> None:
    """The classifier with its baselines. `shape` is small, large, or a config."""
    config = write_arrays(scratch, *SHAPES[shape]) if shape in SHAPES else shape
    for _ in range(1 if shape == "large" else 3):
        for name, program in (("earlier", earlier), ("ours", common.BUILD / "explain")):
            os.environ["EXPLAIN_CACHE"] = tempfile.mkdtemp(dir=scratch)
            call = [program, "--config", config, "--out", scratch / name]
            subprocess.run(call, check=True, capture_output=True)
            metrics = json.loads((scratch / name / "metrics.json").read_text())
            seconds = metrics["seconds"]["classifier"], metrics["seconds"]["baselines"]
            scores = [metrics["accuracy"], metrics["methods"]["paper"]["accuracy"]]
            scores += [metrics["random_dictionary_accuracy"], metrics["linear_probe_accuracy"]]
            print(f"{name:8}{seconds[0]:.2f} + {seconds[1]:.2f} = {sum(seconds):.2f} s;", end=" ")
            print("model, paper, random, probe:", *(f"{x:.2%}" for x in scores), flush=True)


def no_gate(scratch: Path) -> None:
    """50,000 concepts, of which each picture may use any."""
    config = write_arrays(scratch, 500, 200, 50_000, 10)
    call = [str(common.BUILD / "explain"), f"--config={config}", "--set=grounding.gate=0"]
    process = subprocess.Popen([*call, "--out", scratch / "run"], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    print(f"At most {usage.ru_maxrss * 1024 / 1e9:.2f} GB, and {usage.ru_utime:.0f} CPU seconds")


def audits(scratch: Path, cifar10: str) -> None:
    """Audits of 2,000 and of 20,000 training pictures, from the whole dataset's folder."""
    timers = {}
    for name, count in (("2,000", 2000), ("ours, 20,000", 20_000)):
        keys = [f"data.root={cifar10}", f"data.train_limit={count}", "data.test_limit=500"]
        run = scratch / str(count)
        common.explain("--config=cifar10.toml", *(f"--set={key}" for key in keys), "--out", run)
        timers[name] = timing.timed(partial(common.explain, "audit", run, "--json"))
    timing.race("Audits", timers, 100, rounds=2)


if __name__ == "__main__":
    parts = {
        case.__name__: case for case in (first_run, large_photographs, classifier, no_gate, audits)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("arguments", nargs="*", help="those of the part's function")
    call = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        parts[call.part](Path(name), *call.arguments)
