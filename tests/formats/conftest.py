import pytest

from generators.exports import Export, noisy_examples


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EXPLAIN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def export(tmp_path):
    """Three classes, each with four training and two test pictures, that are yet to be written."""
    return Export(tmp_path / "set", noisy_examples(["box, flat", "cup & lid", "jar"], 18))
