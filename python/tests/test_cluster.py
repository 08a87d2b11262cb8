import json
import shutil
import subprocess
import sys
import time

import numpy as np
import psutil
from explain import Encoder


def busy_workers(driver):
    found = []
    for child in psutil.Process(driver.pid).children(recursive=True):
        try:
            if "ray::MapWorker" in " ".join(child.cmdline()):
                found.append(child)
        except psutil.Error:
            pass
    return found


def explanations(run):
    lines = (run / "explanations.jsonl").read_text().splitlines()
    return [{**json.loads(line), "image": None} for line in lines]


def test_killed_worker_changes_nothing_and_a_rerun_skips_finished_parts(
    command, tiny, photos, settings, tmp_path
):
    pictures, out = shutil.copytree(photos, tmp_path / "photos"), tmp_path / "embedded"
    (pictures / "green/broken.png").touch()
    call = [sys.executable, "-m", "explain.cluster", "--images", pictures, "--out", out]
    call += [*settings, "--workers", "2", "--part-size", "1"]
    with subprocess.Popen(call, stdout=subprocess.DEVNULL) as driver:
        while not list(out.glob("parts/*.npz")) or len(workers := busy_workers(driver)) < 2:
            assert driver.poll() is None
            time.sleep(0.005)
        workers[0].kill()
        assert len(list(out.glob("parts/*.npz"))) < 121
        assert driver.wait(600) == 0

    def assert_equals_one_process():
        for split in ("train", "test"):
            paths = (out / f"{split}_images.txt").read_text().splitlines()
            assert paths == sorted(paths)
            alone = Encoder(tiny, cache=False).images(paths)
            np.testing.assert_array_equal(np.load(out / f"{split}.npy"), alone)

    assert_equals_one_process()
    assert "broken.png" in (out / "skipped.txt").read_text()
    command("--config", out / "embedded.toml", "--out", tmp_path / "spread")
    command("--images", pictures, "--out", tmp_path / "alone", *settings)
    assert explanations(tmp_path / "spread") == explanations(tmp_path / "alone")

    # One picture changes, and the part that holds the broken one is damaged.
    shutil.copy(pictures / "red/00.png", pictures / "blue/00.png")
    (part,) = (path for path in out.glob("parts/*") if np.load(path)["unreadable"] != "[]")
    part.write_bytes(b"cut")
    rerun = subprocess.run(call, check=True, capture_output=True, text=True)
    assert "2 of 121 parts to embed" in rerun.stderr.splitlines()
    assert_equals_one_process()
