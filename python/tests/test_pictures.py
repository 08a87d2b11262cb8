"""Python treats pictures as the command does, whether they come as paths or as PIL images."""

import pickle
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from explain import ConceptClassifier, Encoder
from harness import ROOT, TINY_ENCODER, command, predict
from PIL import Image
from pillow_heif import register_heif_opener


def test_python_and_the_command_give_the_same_explanations(run: Path, photos: Path) -> None:
    paths = sorted(photos.glob("*/0[0-3].png"))
    expected = predict(run, *paths)
    model = pickle.loads(pickle.dumps(ConceptClassifier.load(run)))

    for pictures in (paths, map(Image.open, paths)):
        assert [why.to_dict() for why in model.explain_images(pictures)] == expected

    (why,) = model.explain_images(paths[0])
    assert f"{why}\n\n" == command("predict", "--model", run, paths[0])


def test_command_opens_a_model_that_python_saved(photos: Path, tmp_path: Path) -> None:
    encoder = Encoder(TINY_ENCODER)
    paths = sorted(photos.glob("*/*.png"))
    model = ConceptClassifier(["fur", "<b>wings</b>", "water", "grass"], encoder=encoder)
    model.fit(encoder.images(paths), [path.parent.name for path in paths])
    model.save(tmp_path / "model")

    (why,) = model.explain_images(paths[0])
    assert [why.to_dict()] == predict(tmp_path / "model", paths[0])

    drawing = ElementTree.fromstring(why._repr_svg_())
    assert {part.text for part in why.concepts} <= set(drawing.itertext())
    assert drawing.find("{*}image") is not None


def test_encoder_equals_the_command_and_pickles(photos: Path, tmp_path: Path) -> None:
    out = tmp_path / "embeddings.npy"
    command("embed", "--no-cache", "--encoder", TINY_ENCODER, "--images", photos, "--out", out)
    expected = np.load(out)
    encoder = pickle.loads(pickle.dumps(Encoder(TINY_ENCODER, cache=False)))

    np.testing.assert_array_equal(encoder.images(sorted(photos.glob("*/*"))), expected)
    assert encoder.images([]).shape == (0, expected.shape[1])
    assert encoder.texts([]).shape == (0, expected.shape[1])


def test_pil_image_embeds_as_its_file_does() -> None:
    register_heif_opener()
    encoder = Encoder(TINY_ENCODER, cache=False)
    paths = list(ROOT.glob("crates/image-sets/tests/golden/*/*"))
    assert paths

    for path in paths:
        from_file, from_image = encoder.images([path, Image.open(path)])
        assert from_file @ from_image > 0.999, path


def test_errors_and_warnings_are_pythons_own(tmp_path: Path) -> None:
    encoder = Encoder(TINY_ENCODER)
    (tmp_path / "empty.png").touch()

    with pytest.raises(OSError, match="empty.png is unreadable"):
        encoder.images(tmp_path / "empty.png")
    with pytest.raises(FileNotFoundError):
        encoder.images(tmp_path / "absent.png")
    with pytest.raises(FileNotFoundError):
        ConceptClassifier.load(tmp_path / "absent")
    with pytest.raises(ValueError, match="int8"):
        Encoder(TINY_ENCODER, precision="int3")
    with pytest.raises(TypeError, match="PIL"):
        encoder.images([np.zeros((8, 8, 3))])
    with pytest.warns(UserWarning, match="its end is cut"):
        encoder.texts("a long tail " * 30)
