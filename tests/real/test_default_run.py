"""Tests a whole run with the real default encoder, in its default precision."""

from collections import Counter

from support.common import explain, read_explanations, read_metrics

# These model-written words are true of many pictures of one class, and of few other pictures.
TRUE_WORDS = {
    "automobile": ["alloy rims", "a front grille", "a windscreen"],
    "ship": ["a hull", "a deck", "a mast"],
    "deer": ["antlers", "a white-spotted coat"],
}


def test_small_run_is_accurate_and_names_true_words(tmp_path):
    limits = ["--set=data.train_limit=300", "--set=data.test_limit=200"]
    explain("--config=cifar10.toml", *limits, "--set=report.baselines=false", "--out", tmp_path)

    metrics = read_metrics(tmp_path)
    assert metrics["accuracy"] >= 0.88
    assert metrics["with_a_word"] >= 0.75

    explanations = read_explanations(tmp_path)
    for name, words in TRUE_WORDS.items():
        uses_by_class = Counter(
            explanation["label"]
            for explanation in explanations
            if any(concept["text"] in words for concept in explanation["concepts"])
        )
        assert uses_by_class[name] >= 4, (name, uses_by_class)
        assert uses_by_class[name] >= 0.7 * uses_by_class.total(), (name, uses_by_class)
