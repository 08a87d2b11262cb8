"""Times our code and its peers fairly, on a machine that may be busy with other work."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from support.common import BUILD

# A timer does its work once, and returns the seconds that the work took.
Timer = Callable[[], float]

# A peer's idle threads spin for a while after its work, and would slow the next timer down.
PAUSE_SECONDS = 0.3


def timed(work: Callable[[], object]) -> Timer:
    """Make a timer that measures the wall-clock time of a function."""

    def timer() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return timer


def use_empty_cache(scratch: Path) -> None:
    """Give later runs of the program a new cache, so that they find no work already done."""
    os.environ["EXPLAIN_CACHE"] = tempfile.mkdtemp(dir=scratch)


@contextmanager
def worker(
    example: str | Path, threads: int, *arguments: object
) -> Iterator[Callable[[str], float]]:
    """Start a Cargo example that times itself, so that starting and loading are not counted.

    The function that is yielded sends the example one request, and returns the seconds it took.
    """
    command = [str(part) for part in (BUILD / "examples" / example, *arguments)]
    environment = {**os.environ, "RAYON_NUM_THREADS": str(threads)}

    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
    ) as process:

        def ask(request: str) -> float:
            assert process.stdin and process.stdout
            print(request, file=process.stdin, flush=True)
            return float(process.stdout.readline())

        yield ask


def race(
    title: str,
    timers: Mapping[str, Timer],
    items: int,
    rounds: int,
    notes: Mapping[str, str] = {},
) -> None:
    """Run the timers in turn, and print each one's best rate and its ratio to the fastest peer.

    Each timer handles `items` items. A peer is a timer whose name does not start with "ours".
    The best round counts, because other work on the machine can only slow a round down.
    """
    rates: dict[str, list[float]] = {name: [] for name in timers}
    for _ in range(rounds):
        for name, timer in timers.items():
            time.sleep(PAUSE_SECONDS)
            rates[name].append(items / timer())

    peer_rate = max(max(values) for name, values in rates.items() if not name.startswith("ours"))

    print(f"{title}, per second: the best (and the worst) of {rounds} rounds")
    for name, values in rates.items():
        best = max(values)
        figures = f"{best:11.2f} ({min(values):9.2f}){best / peer_rate:6.2f}x"
        print(f"  {name:27}{figures} {notes.get(name, '')}", flush=True)
