"""`ConceptClassifier` on pictures, where it uses the seen method."""

import pickle
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pytest
from explain import ConceptClassifier, Encoder
from harness import TINY_CALIBRATION, TINY_ENCODER, predict
from PIL import Image

CONCEPTS = ["fur", "wings", "water", "grass", "metal", "the sky"]


def classifier(cache: bool = True, **seen: Any) -> ConceptClassifier:
    """Return an unfitted classifier, with these keys in the config's `[seen]` section."""
    encoder = Encoder(TINY_ENCODER, cache=cache)
    seen = {"calibration": TINY_CALIBRATION, **seen}
    return ConceptClassifier(CONCEPTS, encoder=encoder, seen=seen)


def colours(paths: Sequence[Path]) -> list[str]:
    return [path.parent.name for path in paths]


@pytest.fixture
def training(photos: Path) -> list[Path]:
    return sorted(photos.glob("*/0*.png"))


@pytest.fixture
def unseen(photos: Path) -> list[Path]:
    return sorted(photos.glob("*/1*.png"))


@pytest.mark.parametrize("from_files", [True, False])
def test_model_from_pictures_sees_and_the_command_agrees(
    training: list[Path], unseen: list[Path], tmp_path: Path, from_files: bool
) -> None:
    model = classifier(cache=from_files, threshold=0)
    model.fit_images(training if from_files else map(Image.open, training), colours(training))

    assert model.score(unseen, colours(unseen)) == 1
    assert model.predict(unseen).tolist() == model.predict_images(unseen).tolist()
    with pytest.raises(ValueError, match=r"pictures, or their regions.*grounded"):
        model.predict(model.encoder.images(unseen))

    picture = training[0]
    number = model.explain_images(picture)[0].concepts[-1].pattern
    model.name_pattern(number, "blueness").save(tmp_path / "model")

    (why,) = pickle.loads(pickle.dumps(model.explain_images(picture)))
    assert [why.to_dict()] == predict(tmp_path / "model", picture)
    assert why.concepts[-1].text == f"blueness (a user's name for pattern {number})"
    assert why.concepts[-1].text in model.get_feature_names_out()

    # Each concept's peak is circled, and the patterns' examples are shown beside the picture.
    drawing = ElementTree.fromstring(why._repr_svg_())
    assert len(drawing.findall("{*}g/{*}circle")) == len(why.concepts)
    assert len(drawing.findall("{*}image")) > 1


def test_training_uses_the_names_of_patterns(training: list[Path]) -> None:
    red_picture = training[-1]
    names = [{"name": "redness", "examples": [str(red_picture)]}]
    model = classifier(patterns_per_class=1, names=names).fit(training, colours(training))

    (why,) = model.explain([red_picture])
    assert any(part.text.startswith("redness (") for part in why.concepts)


def test_folders_of_examples_teach_a_concept(
    photos: Path, training: list[Path], unseen: list[Path], tmp_path: Path
) -> None:
    for folder, colour in [("warmth", "red"), ("not warmth", "green"), ("not warmth", "blue")]:
        (tmp_path / folder).mkdir(exist_ok=True)
        for path in photos.glob(f"{colour}/3*.png"):
            shutil.copy(path, tmp_path / folder / f"{colour}-{path.name}")

    model = classifier().set_params(concept_examples=tmp_path).fit(training, colours(training))

    is_warm = [why.evidence["warmth"] > 0.5 for why in model.explain(unseen)]
    assert is_warm == [colour == "red" for colour in colours(unseen)]


@pytest.mark.filterwarnings("error:the fix for")
@pytest.mark.parametrize("form", ["absolute paths", "relative paths", "PIL images"])
def test_fixes_find_their_pictures_however_those_are_given(
    photos: Path, training: list[Path], form: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.chdir(photos)
    pictures = {
        "absolute paths": training,
        "relative paths": [path.relative_to(photos) for path in training],
        "PIL images": [Image.open(path) for path in training],
    }[form]

    # Seven of the ten blue pictures are listed as red.
    blue_pictures = training[:7]
    wrong_colours = ["red"] * 7 + colours(training)[7:]
    unfixed = classifier().fit(pictures, wrong_colours)
    assert "blue" not in unfixed.predict(blue_pictures)

    # The fit warns of a fix whose picture it cannot find, and here that is an error.
    fixes = {"relabel": dict.fromkeys(blue_pictures, "blue"), "leave_out": training[-1:]}
    fixed = classifier().set_params(fixes=fixes).fit(pictures, wrong_colours)
    assert fixed.predict(blue_pictures).tolist() == ["blue"] * 7


def test_run_without_fixes_is_refused_as_fixes(run: Path, training: list[Path]) -> None:
    with pytest.raises(ValueError, match=r"no \[fixes\] section"):
        classifier().set_params(fixes=run).fit(training, colours(training))


def test_words_are_tested_for_explain_alone_and_checked_on_request(tmp_path: Path) -> None:
    # The top half of a picture tells its class, so a word there has something to earn.
    rng = np.random.default_rng(0)
    paths = [tmp_path / f"{index}.png" for index in range(80)]
    for index, path in enumerate(paths):
        pixels = rng.integers(0, 120, (8, 8, 3), np.uint8)
        pixels[:4, :, index % 2] += 120
        Image.fromarray(pixels).save(path)
    model = classifier(threshold=0, screen_words=False).fit(paths[:60], [0, 1] * 30)

    unseen = paths[60:]
    checked = model.explain(unseen, check=True)
    assert [why.prediction for why in checked] == list(map(str, model.predict(unseen)))

    concepts = [concept for why in checked for concept in why.concepts]
    assert {"word", "whole"} <= {concept.kind for concept in concepts}
    assert all((concept.fall is not None) == (concept.kind == "word") for concept in concepts)

    # A word's earned and unearned coefficients add up to what the classifier was given.
    for why, code in zip(checked, model.transform(unseen), strict=True):
        pursued = np.zeros(len(code) + 1)
        for concept in why.concepts:
            pursued[concept.atom] += concept.coefficient
            for part in concept.unearned or []:
                pursued[part["atom"]] += part["coefficient"]
        assert pursued[:-1] == pytest.approx(code, abs=1e-6)
