"""Tests the `seen` method against a plain computation in NumPy and SciPy.

The calibration comes from `scripts/calibrate.py`, so that script is tested too.
"""

from collections import Counter

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from scipy.ndimage import gaussian_filter
from scipy.optimize import nnls

import calibrate
from support import common, regions
from support.common import TINY_ENCODER

CLASSES = ["c-a", "c-b", "c-c"]
PICTURES_PER_CLASS = 30

# These repeat the program's own thresholds.
RIVAL_MARGIN = 0.02
SAME_PLACE_OVERLAP = 0.6
MAP_TEMPERATURE = 0.04
MAP_BLUR = 0.06
MIN_ANCHOR_PICTURES = 5
MAX_ANCHOR_PICTURES = 60


def write_pictures(folder):
    """Write CIFAR-10 pictures in arbitrary classes, and return their paths in the run's order."""
    images = common.sample_images(len(CLASSES) * PICTURES_PER_CLASS)
    for label, name in enumerate(CLASSES):
        start = label * PICTURES_PER_CLASS
        common.save_images(images[start : start + PICTURES_PER_CLASS], folder / name)

    return sorted(folder.glob("*/*"))


def train(home):
    """Train and test on the same pictures, and return the run's folder."""
    data = ["--images", home / "photos", "--concepts", home / "list.txt"]
    settings = [
        f"--set=data.test={home / 'photos'}",
        f"--set=seen.calibration={home / 'tiny.cal'}",
        # With room for every atom, each stage of a code is a plain non-negative fit.
        "--set=coding.sparsity=36",
        # The tiny encoder's words mean nothing, and the codes are wanted as they were pursued.
        "--set=seen.screen_words=false",
        "--set=seen.test_words=false",
    ]
    common.explain(*data, "--encoder", TINY_ENCODER, *settings, "--out", home / "run")
    return home / "run"


def heat_map(cosines, sizes, traces, detail):
    """Return where a word is, from its cosine to each region, with a peak of 1."""
    weights = sizes * np.exp((cosines - cosines.max()) / MAP_TEMPERATURE)
    side = round(len(detail) ** 0.5)
    cells = ((weights @ traces).clip(min=0) * detail).reshape(side, side)

    blurred = gaussian_filter(cells, MAP_BLUR * side, mode="constant", radius=side)
    return blurred / blurred.max()


def clearest_in_each_place(evidence, places):
    """Set the evidence to 0 for each word whose map is much the same as a clearer word's."""
    taken = []
    for word in np.argsort(-evidence, kind="stable")[: np.count_nonzero(evidence)]:
        place = places[word]
        overlaps = [np.minimum(place, it).sum() / np.maximum(place, it).sum() for it in taken]
        if max(overlaps, default=0) > SAME_PLACE_OVERLAP:
            evidence[word] = 0
        else:
            taken.append(place)

    return evidence


def expected_evidence(regions_file, centred_words, calibration):
    """Return the evidence by picture and word, which is 0 where the word is not seen.

    A word is seen in a region if it passes the threshold and is close to the region's best word.
    """
    rows = []
    maps = zip(regions.traces(regions_file), regions.details(regions_file), strict=True)
    for embeddings, sizes, (traces, detail) in zip(*regions.read(regions_file), maps, strict=True):
        scores = regions.evidence(embeddings, sizes, centred_words, calibration["region_mean"])
        is_near_best = scores > scores.max(axis=1, keepdims=True) - RIVAL_MARGIN
        is_seen = is_near_best & (scores > calibration["threshold"])
        evidence = np.where(is_seen, scores, 0).max(axis=0)

        cosines = (
            common.unit(centred_words) @ common.unit(embeddings - calibration["region_mean"]).T
        )
        places = {
            word: heat_map(cosines[word], sizes, traces, detail)
            for word in np.flatnonzero(evidence)
        }
        rows.append(clearest_in_each_place(evidence, places))

    return np.array(rows)


def expected_word_atoms(centred_words, signals, evidence, anchor):
    """Pull each word towards the mean of the pictures in which it is seen most clearly."""
    targets = np.zeros_like(centred_words)
    for word in np.flatnonzero((evidence > 0).sum(axis=0) >= MIN_ANCHOR_PICTURES):
        clearest = np.argsort(-evidence[:, word])[:MAX_ANCHOR_PICTURES]
        anchors = clearest[evidence[clearest, word] > 0]
        targets[word] = signals[anchors].mean(axis=0)

    # A word is pulled further the more its pictures already agree with it.
    directions = common.unit(centred_words)
    agreement = (directions * targets).sum(axis=1).clip(min=0)
    pulls = anchor * agreement / agreement.max() / np.linalg.norm(targets, axis=1).clip(min=1e-9)
    return common.unit(directions + pulls[:, None] * targets)


def expected_code(model, signal, evidence):
    """Fit the seen words to a picture, and then fit patterns to the whitened residual."""
    atoms = model["atoms"]
    word_count = len(evidence)
    code = np.zeros(len(atoms))

    seen_words = np.flatnonzero(evidence)
    if len(seen_words):
        code[seen_words] = nnls(atoms[seen_words].T, signal)[0]

    whitening = np.eye(len(signal)) - model["whitening"].T @ model["whitening"]
    patterns = atoms[word_count:] @ whitening
    similar = np.flatnonzero(patterns @ whitening @ signal > 0)
    if len(similar):
        residual = whitening @ (signal - code @ atoms)
        code[word_count + similar] = nnls(patterns[similar].T, residual)[0]

    return code


def assert_explains(explanation, model, words, signal, evidence):
    """Check one picture's coefficients, evidence and residual."""
    code = expected_code(model, signal, evidence)
    concepts = explanation["concepts"]
    kept = [concept["atom"] for concept in concepts]
    assert [concept["coefficient"] for concept in concepts] == pytest.approx(code[kept], abs=1e-3)

    for concept in concepts:
        assert concept["kind"] in ("word", "pattern")
        if concept["kind"] == "word":
            assert concept["text"] == words[concept["atom"]]
            assert concept["evidence"] == pytest.approx(evidence[concept["atom"]], abs=1e-4)

    # The program may leave out only the atoms that hardly contribute to the prediction.
    contributions = code * model["weights"][:, CLASSES.index(explanation["prediction"])]
    assert np.abs(np.delete(contributions, kept)).max() < 0.051

    residual = signal - code[kept] @ model["atoms"][kept]
    assert explanation["unexplained"] == pytest.approx(residual @ residual, abs=1e-3)


def test_evidence_anchors_and_codes_equal_a_plain_computation(tmp_path, monkeypatch):
    monkeypatch.setenv("EXPLAIN_CACHE", str(tmp_path / "cache"))
    paths = write_pictures(tmp_path / "photos")
    words = common.sample_concepts()[:40]
    (tmp_path / "list.txt").write_text("\n".join(words))

    # The threshold is lowered so that many words of this short list are seen.
    monkeypatch.setattr(calibrate, "PASSING_SHARE", 0.1)
    calibration = calibrate.calibrate(str(TINY_ENCODER), paths, tmp_path)
    save_file(calibration, tmp_path / "tiny.cal")

    run = train(tmp_path)
    model = load_file(run / "model.safetensors")

    texts = common.embed(tmp_path, "--encoder", TINY_ENCODER, "--texts", tmp_path / "list.txt")
    centred_words = texts - calibration["text_mean"]
    pictures = common.embed(tmp_path, "--encoder", TINY_ENCODER, "--images", *paths)
    signals = common.unit(pictures - pictures.mean(axis=0))

    # Calibrating has left the pictures' regions in its scratch folder.
    # The classes' names compete with the words, and are never named themselves.
    (tmp_path / "names.txt").write_text("\n".join(CLASSES))
    names = common.embed(tmp_path, "--encoder", TINY_ENCODER, "--texts", tmp_path / "names.txt")
    with_rivals = np.concatenate([centred_words, names - calibration["text_mean"]])
    evidence = expected_evidence(tmp_path / "regions.npy", with_rivals, calibration)
    evidence = evidence[:, : len(words)]

    anchor = float((run / "config.toml").read_text().split("anchor = ")[1].split()[0])
    word_atoms = expected_word_atoms(centred_words, signals, evidence, anchor)
    np.testing.assert_allclose(model["atoms"][: len(words)], word_atoms, atol=1e-4)

    kinds = Counter()
    explanations = common.read_explanations(run)
    for explanation, signal, word_evidence in zip(explanations, signals, evidence, strict=True):
        assert_explains(explanation, model, words, signal, word_evidence)
        kinds.update(concept["kind"] for concept in explanation["concepts"])

    assert kinds["word"] > 30
    assert kinds["pattern"] > 30
