"""Time a served model against embedding alone, and watch its memory."""

import argparse
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from support import common, timing
from support.browser import fetch, serving

CLIENTS = 20
PICTURES_FOR_MANY_CLIENTS = 80
PICTURES_FOR_ONE_CLIENT = 40
PAGE_BYTES = 4096


def request_prediction(address: str, picture: Path) -> None:
    fetch(f"{address}/api/predict", picture.read_bytes())


def request_all(address: str, pictures: list[Path], clients: int) -> None:
    """Request a prediction for each picture, with this many requests under way at once."""
    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(partial(request_prediction, address), pictures))


def resident_bytes(process_id: int) -> int:
    pages = Path(f"/proc/{process_id}/statm").read_text().split()[1]
    return int(pages) * PAGE_BYTES


def watch_memory(model: Path, pictures: list[Path], requests: int) -> None:
    """Print the server's memory after each tenth of the requests, so that a leak shows."""
    batch = (pictures * requests)[: requests // 10]

    with serving("--model", model) as (server, address):
        for tenth in range(1, 11):
            request_all(address, batch, CLIENTS)
            megabytes = resident_bytes(server.pid) / 1e6
            print(f"{tenth * requests // 10} requests: {megabytes:.0f} MB", flush=True)


def time_embedding(scratch: Path, encoder: str, pictures: list[Path], threads: int) -> float:
    """Return the seconds that `explain embed` spends on the pictures, apart from starting up.

    The server has already started, so the time of a call with one picture a thread is subtracted.
    """
    options = ["--no-cache", "--encoder", encoder, "--threads", threads, "--images"]
    embed = partial(common.embed, scratch, *options)
    warm_up = pictures[:threads]

    time_whole = timing.timed(partial(embed, *pictures, *warm_up))
    time_start = timing.timed(partial(embed, *warm_up))
    return time_whole() - time_start()


def race(model: Path, encoder: str, pictures: list[Path], clients: int, threads: int) -> None:
    """Race the service against the embedding that it cannot avoid."""
    with (
        serving("--model", model, "--threads", threads) as (_, address),
        tempfile.TemporaryDirectory() as scratch,
    ):
        timers: dict[str, timing.Timer] = {
            "embedding alone": partial(time_embedding, Path(scratch), encoder, pictures, threads),
            "ours, served": timing.timed(partial(request_all, address, pictures, clients)),
        }
        timing.race(f"Clients: {clients}, threads: {threads}", timers, len(pictures), rounds=5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("photographs", type=Path, help="a folder of JPEG files")
    parser.add_argument("--encoder", default="siglip2", help="the encoder that the model uses")
    parser.add_argument("--memory", type=int, metavar="REQUESTS", help="only watch the memory")
    arguments = parser.parse_args()

    pictures = common.draw_photographs(arguments.photographs, PICTURES_FOR_MANY_CLIENTS)
    if arguments.memory:
        watch_memory(arguments.model, pictures, arguments.memory)
        return

    fewer_pictures = pictures[:PICTURES_FOR_ONE_CLIENT]
    race(arguments.model, arguments.encoder, fewer_pictures, clients=1, threads=1)
    race(arguments.model, arguments.encoder, pictures, clients=CLIENTS, threads=2)


if __name__ == "__main__":
    main()
