"""Many large requests at once take no more memory than a few."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from conftest import ENCODER
from PIL import Image

from support.browser import fetch, serving
from support.common import explain

CLIENTS = 20


def counter(server, file, name):
    return int(re.search(rf"{name}:\s+(\d+)", Path(f"/proc/{server.pid}/{file}").read_text())[1])


def all_at_once(requests):
    with ThreadPoolExecutor(CLIENTS) as pool:
        return list(pool.map(lambda request: fetch(*request), requests))


def test_tiles_of_large_pictures_wait_their_turn_and_are_kept(run, tmp_path):
    for split, count in (("train", 6), ("test", CLIENTS)):
        for index in range(count):
            folder = tmp_path / "set" / split / "ab"[index % 2]
            folder.mkdir(parents=True, exist_ok=True)
            size = (8200, 6100) if split == "test" else (32, 32)
            Image.new("RGB", size, (12 * index, 200 * (index % 2), 90)).save(
                folder / f"{index}.jpg"
            )
    words = run.folder.with_name("concepts.txt")
    explain(
        "--images",
        tmp_path / "set",
        "--concepts",
        words,
        "--encoder",
        ENCODER,
        "--out",
        tmp_path / "run",
    )
    with serving(tmp_path / "run") as (server, address):
        requests = [[f"{address}/images/{index}/tile"] for index in range(CLIENTS)]
        tiles = all_at_once(requests)
        # One such picture is 150 MB.
        assert len(set(tiles)) == CLIENTS and counter(server, "status", "VmHWM") < 700_000
        read = counter(server, "io", "rchar")
        assert all_at_once(requests) == tiles
        assert counter(server, "io", "rchar") - read < (folder / "1.jpg").stat().st_size


def test_large_uploads_wait_their_turn(run, tmp_path):
    Image.new("RGB", (4560, 4560), "red").save(tmp_path / "large.bmp")
    body = (tmp_path / "large.bmp").read_bytes()
    with serving(run.folder) as (server, address):
        replies = all_at_once([(f"{address}/api/uploads", body)] * CLIENTS)
        assert b"prediction" in replies[-1] and counter(server, "status", "VmHWM") < 700_000
