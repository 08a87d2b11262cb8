"""A run on what `explain.cluster` exports equals a run on the pictures themselves."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import pytest
from explain import Encoder
from harness import SEEN_OPTIONS, TINY_ENCODER, TINY_OPTIONS, command, json_lines
from tinted import Recipe, make_dataset


@pytest.fixture
def pictures(photos: Path, tmp_path: Path) -> Path:
    """A copy of the 120 photos that a test may change, with one unreadable picture added."""
    copy = shutil.copytree(photos, tmp_path / "photos")
    (copy / "green/broken.png").touch()
    return copy


def cluster_call(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "explain.cluster", *map(str, arguments), "--workers", "2"]


def busy_workers(driver: subprocess.Popen[bytes]) -> list[psutil.Process]:
    workers = []

    for child in psutil.Process(driver.pid).children(recursive=True):
        # A process may end between being listed and being asked for its command line.
        with suppress(psutil.Error):
            if "ray::MapWorker" in " ".join(child.cmdline()):
                workers.append(child)

    return workers


def run_and_kill_a_worker(call: list[str], out: Path, part_count: int) -> None:
    """Run `call` to its end, but kill one of its two workers once the first part is finished."""
    with subprocess.Popen(call, stdout=subprocess.DEVNULL) as driver:
        while not list(out.glob("parts/*.npz")) or len(workers := busy_workers(driver)) < 2:
            assert driver.poll() is None
            time.sleep(0.005)

        workers[0].kill()
        assert len(list(out.glob("parts/*.npz"))) < part_count
        assert driver.wait(600) == 0


def assert_same_embeddings_as_one_process(out: Path) -> None:
    for split in ("train", "test"):
        paths = (out / f"{split}_images.txt").read_text().splitlines()
        assert paths == sorted(paths)

        expected = Encoder(TINY_ENCODER, cache=False).images(paths)
        np.testing.assert_array_equal(np.load(out / f"{split}.npy"), expected)


def explanations_without_names(run: Path) -> list[dict[str, Any]]:
    explanations = json_lines((run / "explanations.jsonl").read_text())
    return [{**explanation, "image": None} for explanation in explanations]


def test_killed_worker_changes_nothing_and_a_rerun_skips_finished_parts(
    pictures: Path, tmp_path: Path
) -> None:
    out = tmp_path / "embedded"
    call = cluster_call("--images", pictures, "--out", out, *TINY_OPTIONS, "--part-size", 1)
    run_and_kill_a_worker(call, out, part_count=121)

    assert_same_embeddings_as_one_process(out)
    assert "broken.png" in (out / "skipped.txt").read_text()

    command("--config", out / "embedded.toml", "--out", tmp_path / "exported")
    command("--images", pictures, "--out", tmp_path / "direct", *TINY_OPTIONS)
    expected = explanations_without_names(tmp_path / "direct")
    assert explanations_without_names(tmp_path / "exported") == expected

    # One picture changes, and the part that holds the unreadable one is damaged.
    shutil.copy(pictures / "red/00.png", pictures / "blue/00.png")
    (part,) = (path for path in out.glob("parts/*") if np.load(path)["unreadable"] != "[]")
    part.write_bytes(b"cut")

    rerun = subprocess.run(call, check=True, capture_output=True, text=True)
    assert "2 of 121 parts to embed" in rerun.stderr.splitlines()
    assert_same_embeddings_as_one_process(out)


def test_workers_ask_for_gpus_and_a_cluster_without_enough_is_refused(
    photos: Path, tmp_path: Path
) -> None:
    # Ray is told that it has one GPU. The workers find none, and so run candle on the CPU.
    environment = {**os.environ, "RAY_OVERRIDE_RESOURCES": '{"GPU": 1}'}
    out = tmp_path / "embedded"
    call = cluster_call("--images", photos, "--out", out, *TINY_OPTIONS, "--part-size", 30)

    refused = subprocess.run([*call, "--gpus=2"], env=environment, capture_output=True, text=True)
    assert refused.returncode == 1
    assert "--gpus is 2, but the cluster has 1" in refused.stderr

    # Two workers are allowed, but the job would wait forever for a second GPU.
    subprocess.run([*call, "--gpus=1"], env=environment, check=True, timeout=300)
    paths = (out / "train_images.txt").read_text().splitlines()
    expected = Encoder(TINY_ENCODER, backend="candle", cache=False).images(paths)
    np.testing.assert_allclose(np.load(out / "train.npy"), expected, atol=1e-5)
    assert 'backend = "candle"' in (out / "embedded.toml").read_text()


def test_export_gives_the_same_run_with_the_seen_method(pictures: Path, tmp_path: Path) -> None:
    out = tmp_path / "embedded"
    call = cluster_call("--images", pictures, "--out", out, *SEEN_OPTIONS, "--part-size", 40)
    subprocess.run(call, check=True)

    exported = tmp_path / "exported"
    direct = tmp_path / "direct"
    command("--config", out / "embedded.toml", "--out", exported)
    command("--images", pictures, "--out", direct, *SEEN_OPTIONS)

    for name in ("model.safetensors", "explanations.jsonl"):
        assert (exported / name).read_bytes() == (direct / name).read_bytes()
    assert 'class="overlay"' in (exported / "report.html").read_text()


def test_export_keeps_several_labels_folds_groups_and_concept_columns(tmp_path: Path) -> None:
    dataset = make_dataset(Recipe(several_labels=True, varied_brightness=True), tmp_path / "data")
    options = ["--images", dataset.table, *SEEN_OPTIONS]
    for setting in ("data.folds=3", "data.group=part", 'concepts.columns=["bright"]'):
        options += ["--set", setting]

    out = tmp_path / "embedded"
    subprocess.run(cluster_call(*options, "--out", out), check=True)
    assert np.load(out / "train_labels.npy").shape == (len(dataset.samples), 3)

    exported = tmp_path / "exported"
    direct = tmp_path / "direct"
    command("--config", out / "embedded.toml", "--out", exported)
    command(*options, "--out", direct)

    explanations = explanations_without_names(exported)
    assert explanations == explanations_without_names(direct)
    assert {explanation["fold"] for explanation in explanations} == {0, 1, 2}
    assert {len(explanation["predictions"]) for explanation in explanations} >= {0, 1, 2}
    assert all("bright" in explanation["evidence"] for explanation in explanations)

    assert np.unique(np.loadtxt(out / "train_groups.txt", str)).size == len(
        {sample.group for sample in dataset.samples}
    )
    metrics = json.loads((exported / "metrics.json").read_text())
    direct_metrics = json.loads((direct / "metrics.json").read_text())
    assert metrics["test_groups"] == direct_metrics["test_groups"] > 1
