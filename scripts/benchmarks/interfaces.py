"""Time the commands, the inspector's pages and the service, beside another build of the program.

The small input is the CIFAR-10 sample, and the large one is synthetic, with 10,000 test pictures.
Embeddings come from the cache after the first round, so the encoder's speed hardly counts.
"""

import argparse
import math
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from generators.synthetic import write_arrays
from support import common, timing
from support.browser import fetch, serving

PAGES = ["images", "images/1", "classes", "classes/1", "concepts", "concepts/1", "training", "fix"]

# Both builds must use one precision, or they would not share the cache.
PRECISION = "--set=encoder.precision=int8"


@dataclass
class Contestant:
    """A build of the program, with its own folder of outputs and its best time for each task."""

    program: Path
    folder: Path
    best_seconds: dict[str, float] = field(default_factory=lambda: defaultdict(lambda: math.inf))

    def time(self, task: str, work: Callable[[], object]) -> None:
        self.best_seconds[task] = min(self.best_seconds[task], timing.timed(work)())

    def time_command(self, task: str, *arguments: object) -> None:
        command = [str(part) for part in (self.program, *arguments)]
        self.time(task, partial(subprocess.run, command, check=True, capture_output=True))

    def time_inspector(self, size: str) -> None:
        def open_first_page() -> None:
            with serving(self.folder / size, program=self.program) as (_, address):
                fetch(address)

        self.time(f"{size}: open the inspector", open_first_page)
        with serving(self.folder / size, program=self.program) as (_, address):
            for page in PAGES:
                self.time(f"{size}: page /{page}", partial(fetch, f"{address}/{page}"))

    def time_round(self, large_config: Path, picture: Path) -> None:
        small = self.folder / "small"
        large = self.folder / "large"
        self.time_command("small: run", "--config=cifar10.toml", PRECISION, "--out", small)
        self.time_command("large: run", "--config", large_config, "--out", large)
        self.time_command("small: predict", "predict", "--model", small, picture)

        figure = ["--figure", self.folder / "figure"]
        self.time_command("small: predict --figure", "predict", "--model", small, picture, *figure)

        for size in ("small", "large"):
            self.time_command(f"{size}: audit", "audit", self.folder / size)
            self.time_inspector(size)

        with serving("--model", small, program=self.program) as (_, address):
            request = partial(fetch, f"{address}/api/predict", picture.read_bytes())
            for _ in range(5):
                self.time("small: one request to the service", request)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path, help="the other build's program")
    parser.add_argument("--ours", type=Path, default=common.BUILD / "explain")
    parser.add_argument("--rounds", type=int, default=2)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        config = write_arrays(scratch, train=10_000, test=10_000, atoms=824, classes=50)
        picture = common.save_images(common.sample_images(1), scratch / "one") / "00000.png"

        ours = Contestant(arguments.ours, scratch / "ours")
        other = Contestant(arguments.other, scratch / "other")
        for _ in range(arguments.rounds):
            ours.time_round(config, picture)
            other.time_round(config, picture)

    print(f"{'Best time, in milliseconds':36}{'ours':>9}{'other':>9}  ratio")
    for task, seconds in sorted(ours.best_seconds.items()):
        other_seconds = other.best_seconds[task]
        times = f"{1000 * seconds:9.0f}{1000 * other_seconds:9.0f}"
        print(f"{task:36}{times}{seconds / other_seconds:7.2f}")


if __name__ == "__main__":
    main()
