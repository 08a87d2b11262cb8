"""Tests that many large requests at once take no more memory than a few."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from PIL import Image

from support.browser import fetch, serving
from support.common import TINY_ENCODER, explain

CLIENTS = 20

# A decoded picture of this size takes 150 MB, so the limit allows only a few at a time.
LARGE_SIZE = (8200, 6100)
MAX_MEMORY_KB = 700_000


def process_counter(server, file, name):
    """Read one of the counters that Linux keeps for a process."""
    text = Path(f"/proc/{server.pid}/{file}").read_text()
    return int(re.search(rf"{name}:\s+(\d+)", text)[1])


def peak_memory_kb(server):
    return process_counter(server, "status", "VmHWM")


def bytes_read(server):
    return process_counter(server, "io", "rchar")


def fetch_all_at_once(urls, body=None):
    with ThreadPoolExecutor(CLIENTS) as pool:
        return list(pool.map(lambda url: fetch(url, body), urls))


def write_plain_pictures(split, count, size):
    """Write pictures that each have a colour of their own, alternating between two classes."""
    for index in range(count):
        folder = split / "ab"[index % 2]
        folder.mkdir(parents=True, exist_ok=True)

        colour = (12 * index, 200 * (index % 2), 90)
        Image.new("RGB", size, colour).save(folder / f"{index}.jpg")


def test_tiles_of_large_pictures_wait_their_turn_and_are_kept(run, tmp_path):
    write_plain_pictures(tmp_path / "set/train", 6, (32, 32))
    write_plain_pictures(tmp_path / "set/test", CLIENTS, LARGE_SIZE)
    data = ["--images", tmp_path / "set", "--concepts", run.folder.with_name("concepts.txt")]
    explain(*data, "--encoder", TINY_ENCODER, "--out", tmp_path / "run")

    with serving(tmp_path / "run") as (server, address):
        urls = [f"{address}/images/{index}/tile" for index in range(CLIENTS)]
        tiles = fetch_all_at_once(urls)
        assert len(set(tiles)) == CLIENTS
        assert peak_memory_kb(server) < MAX_MEMORY_KB

        # The second round reads less than one picture's file, so its tiles come from a cache.
        read_before = bytes_read(server)
        assert fetch_all_at_once(urls) == tiles
        assert bytes_read(server) - read_before < (tmp_path / "set/test/b/1.jpg").stat().st_size


def test_large_uploads_wait_their_turn(run, tmp_path):
    Image.new("RGB", (4560, 4560), "red").save(tmp_path / "large.bmp")
    body = (tmp_path / "large.bmp").read_bytes()

    with serving(run.folder) as (server, address):
        replies = fetch_all_at_once([f"{address}/api/uploads"] * CLIENTS, body)
        assert b"prediction" in replies[-1]
        assert peak_memory_kb(server) < MAX_MEMORY_KB
