"""Time a served model against embedding alone, and watch its memory."""

import argparse
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from support import common, timing
from support.browser import fetch, serving

CLIENTS, BATCH, ONE_BY_ONE = 20, 80, 40


def ask(address: str, picture: Path) -> None:
    fetch(f"{address}/api/predict", picture.read_bytes())


def ask_all(address: str, pictures: list[Path], clients: int) -> None:
    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(lambda picture: ask(address, picture), pictures))


def watch_memory(model: Path, pictures: list[Path], requests: int) -> None:
    with serving("--model", model) as (server, address):
        for tenth in range(1, 11):
            ask_all(address, (pictures * requests)[: requests // 10], CLIENTS)
            resident = int(Path(f"/proc/{server.pid}/statm").read_text().split()[1]) * 4096
            print(f"{tenth * requests // 10} requests: {resident / 1e6:.0f} MB", flush=True)


def race(model: Path, encoder: str, pictures: list[Path], clients: int, threads: int) -> None:
    """The time to start and load is taken off the embedding's."""
    options = ["--no-cache", "--encoder", encoder, "--threads", threads, "--images"]
    with (
        serving("--model", model, "--threads", threads) as (_, address),
        tempfile.TemporaryDirectory() as name,
    ):
        whole, start = (
            timing.timed(partial(common.embed, Path(name), *options, *batch))
            for batch in (pictures + pictures[:threads], pictures[:threads])
        )
        timers = {
            "embedding alone": lambda: whole() - start(),
            "ours, served": timing.timed(partial(ask_all, address, pictures, clients)),
        }
        timing.race(f"Clients: {clients}, threads: {threads}", timers, len(pictures), rounds=5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("photographs", type=Path, help="a folder of JPEG files")
    parser.add_argument("--encoder", default="siglip2", help="the model's own")
    parser.add_argument("--memory", type=int, metavar="REQUESTS", help="only watch the memory")
    call = parser.parse_args()
    pictures = common.draw_photographs(call.photographs, BATCH)
    if call.memory:
        return watch_memory(call.model, pictures, call.memory)
    race(call.model, call.encoder, pictures[:ONE_BY_ONE], clients=1, threads=1)
    race(call.model, call.encoder, pictures, CLIENTS, threads=2)


if __name__ == "__main__":
    main()
