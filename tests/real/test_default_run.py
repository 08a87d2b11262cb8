"""The real default encoder, in its default precision, through to explanations."""

import json
from collections import Counter

from support.common import explain

# Model-written: words that are true of many pictures of one class, and of few others.
TRUE_WORDS = {
    "automobile": ["alloy rims", "a front grille", "a windscreen"],
    "ship": ["a hull", "a deck", "a mast"],
    "deer": ["antlers", "a white-spotted coat"],
}


def test_small_run_is_accurate_and_names_true_words(tmp_path):
    limits = ["--set=data.train_limit=300", "--set=data.test_limit=200"]
    explain("--config=cifar10.toml", *limits, "--set=report.baselines=false", "--out", tmp_path)
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert metrics["accuracy"] >= 0.88
    assert metrics["with_a_word"] >= 0.75
    lines = (tmp_path / "explanations.jsonl").read_text().splitlines()
    for name, words in TRUE_WORDS.items():
        named = Counter(
            why["label"]
            for why in map(json.loads, lines)
            if any(part["text"] in words for part in why["concepts"])
        )
        assert named[name] >= 4 and named[name] >= 0.7 * named.total(), (name, named)
