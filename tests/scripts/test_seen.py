"""The seen method against NumPy and SciPy, with a calibration from the script."""

import json

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from scipy.optimize import nnls

import calibrate
from support import common, regions

TINY = common.ROOT / "crates/clip-embed/tests/golden/siglip"


def test_evidence_anchors_and_codes_equal_a_plain_computation(tmp_path, monkeypatch):
    monkeypatch.setenv("EXPLAIN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(calibrate, "PASSING_SHARE", 0.1)
    images, words = common.sample_images(90), common.sample_concepts()[:40]
    for label in range(3):
        common.save_images(
            images[30 * label : 30 * label + 30], tmp_path / f"photos/c-{'abc'[label]}"
        )
    paths = sorted(tmp_path.glob("photos/*/*"))
    calibration = calibrate.calibrate(str(TINY), paths, tmp_path)
    save_file(calibration, tmp_path / "tiny.cal")
    (tmp_path / "list.txt").write_text("\n".join(words))
    common.explain(
        *("--images", tmp_path / "photos", "--concepts", tmp_path / "list.txt", "--encoder", TINY),
        *("--set", f"data.test={tmp_path / 'photos'}", "--out", tmp_path / "run"),
        *("--set", f"seen.calibration={tmp_path / 'tiny.cal'}"),
        # With room for every atom, each stage of a code is a plain non-negative fit.
        *("--set", "coding.sparsity=36"),
    )
    offsets = common.embed(tmp_path, "--encoder", TINY, "--texts", tmp_path / "list.txt")
    offsets -= calibration["text_mean"]
    rows = common.embed(tmp_path, "--encoder", TINY, "--images", *paths)
    rows = common.unit(rows - rows.mean(axis=0))

    seen = []
    for picture in zip(*regions.read(tmp_path / "regions.npy"), strict=True):
        scores = regions.evidence(*picture, offsets, calibration["region_mean"])
        stands = (scores > scores.max(axis=1, keepdims=True) - 0.02) & (
            scores > calibration["threshold"]
        )
        seen.append(np.where(stands, scores, 0).max(axis=0))
    seen = np.array(seen)

    targets = np.zeros_like(offsets)
    for word in np.flatnonzero((seen > 0).sum(axis=0) >= 5):
        best = np.argsort(-seen[:, word])[:60]
        targets[word] = rows[best[seen[best, word] > 0]].mean(axis=0)
    support = (common.unit(offsets) * targets).sum(axis=1).clip(min=0)
    anchor = float((tmp_path / "run/config.toml").read_text().split("anchor = ")[1].split()[0])
    pulls = anchor * support / support.max() / np.linalg.norm(targets, axis=1).clip(min=1e-9)
    model = load_file(tmp_path / "run/model.safetensors")
    atoms, shrink = model["atoms"], model["whitening"]
    expected = common.unit(common.unit(offsets) + pulls[:, None] * targets)
    np.testing.assert_allclose(atoms[: len(words)], expected, atol=1e-4)

    whitening, counts = np.eye(rows.shape[1]) - shrink.T @ shrink, {"word": 0, "pattern": 0}
    patterns = atoms[len(words) :] @ whitening
    lines = (tmp_path / "run/explanations.jsonl").read_text().splitlines()
    for why, row, evidence in zip(map(json.loads, lines), rows, seen, strict=True):
        code, sighted = np.zeros(len(atoms)), np.flatnonzero(evidence)
        alike = np.flatnonzero(patterns @ whitening @ row > 0)
        if len(sighted):
            code[sighted] = nnls(atoms[sighted].T, row)[0]
        if len(alike):
            code[len(words) + alike] = nnls(patterns[alike].T, whitening @ (row - code @ atoms))[0]
        kept = [entry["atom"] for entry in why["concepts"]]
        assert [it["coefficient"] for it in why["concepts"]] == pytest.approx(code[kept], abs=1e-3)
        for entry in why["concepts"]:
            counts[entry["kind"]] += 1
            if entry["kind"] == "word":
                assert entry["text"] == words[entry["atom"]]
                assert entry["evidence"] == pytest.approx(evidence[entry["atom"]], abs=1e-4)
        # What was left out was filler.
        pushes = code * model["weights"][:, "abc".index(why["prediction"][-1])]
        assert np.abs(np.delete(pushes, kept)).max() < 0.051
        rest = row - code[kept] @ atoms[kept]
        assert why["unexplained"] == pytest.approx(rest @ rest, abs=1e-3)
    assert min(counts.values()) > 30
