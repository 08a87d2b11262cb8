"""Tests a whole run with the real default encoder, in its default precision."""

from collections import Counter

from support.common import ROOT, explain, read_explanations, read_metrics

# These model-written words are true of many pictures of one class, and of few other pictures.
TRUE_WORDS = {
    "automobile": ["alloy rims", "a front grille", "a windscreen"],
    "ship": ["a hull", "a deck", "a mast"],
    "deer": ["antlers", "a white-spotted coat"],
}


LIMITS = ["--set=data.train_limit=300", "--set=data.test_limit=200"]
WITHOUT_BASELINES = "--set=report.baselines=false"


def test_small_run_is_accurate_and_its_words_earn_their_credit(tmp_path):
    explain("--config=cifar10.toml", *LIMITS, "--out", tmp_path)

    metrics = read_metrics(tmp_path)
    assert metrics["accuracy"] >= 0.88
    assert metrics["named_share"] >= 0.1
    assert metrics["checked_words"] >= 40
    assert metrics["earned_share"] >= 0.8
    assert metrics["screening"]["clarity_over_decoys"] > 1


def test_other_names_for_a_class_are_found_and_parts_and_settings_are_not(tmp_path):
    words = (ROOT / "concepts/cifar10.txt").read_text() + "an amphibian\na heavy vehicle\n"
    (tmp_path / "words.txt").write_text(words)
    untested = ["--concepts", tmp_path / "words.txt", "--set=seen.test_words=false"]
    explain("--config=cifar10.toml", *untested, WITHOUT_BASELINES, "--out", tmp_path / "run")

    synonyms = read_metrics(tmp_path / "run")["screening"]["class_synonyms"]
    found = {synonym["text"]: synonym["class"] for synonym in synonyms}
    assert found["an amphibian"] == "frog"
    assert found["a heavy vehicle"] == "truck"
    assert not found.keys() & {"antlers", "alloy rims", "the open sea", "blue sky", "a lawn"}


def test_words_that_are_seen_are_true(tmp_path):
    untested = "--set=seen.test_words=false"
    explain("--config=cifar10.toml", *LIMITS, untested, WITHOUT_BASELINES, "--out", tmp_path)
    assert read_metrics(tmp_path)["with_a_word"] >= 0.75

    explanations = read_explanations(tmp_path)
    for name, words in TRUE_WORDS.items():
        uses_by_class = Counter(
            explanation["label"]
            for explanation in explanations
            if any(concept["text"] in words for concept in explanation["concepts"])
        )
        assert uses_by_class[name] >= 4, (name, uses_by_class)
        assert uses_by_class[name] >= 0.7 * uses_by_class.total(), (name, uses_by_class)
