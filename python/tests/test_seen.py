import json
import pickle
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from explain import ConceptClassifier, Encoder
from PIL import Image

CONCEPTS = ["fur", "wings", "water", "grass", "metal", "the sky"]


@pytest.fixture(scope="module")
def calibration(tiny):
    return tiny.parents[3] / "explain/tests/frozen/v2/calibration.safetensors"


@pytest.mark.parametrize("cache", [True, False])
def test_model_from_pictures_sees_and_the_command_agrees(
    command, tiny, photos, calibration, tmp_path, cache
):
    paths, encoder = sorted(photos.glob("*/0*.png")), Encoder(tiny, cache=cache)
    labels = [path.parent.name for path in paths]
    model = ConceptClassifier(
        CONCEPTS, encoder=encoder, seen={"calibration": calibration, "threshold": 0}
    )
    model.fit_images(paths if cache else map(Image.open, paths), labels)
    unseen = sorted(photos.glob("*/1*.png"))
    assert model.score(unseen, [path.parent.name for path in unseen]) == 1
    assert model.predict(unseen).tolist() == model.predict_images(unseen).tolist()
    with pytest.raises(ValueError, match=r"pictures, or their regions.*grounded"):
        model.predict(encoder.images(unseen))

    number = model.explain_images(paths[0])[0].concepts[-1].pattern
    model.name_pattern(number, "blueness").save(tmp_path / "m")
    (why,) = pickle.loads(pickle.dumps(model.explain_images(paths[0])))
    assert why.to_dict() == json.loads(
        command("predict", "--json", "--model", tmp_path / "m", paths[0])
    )
    assert why.concepts[-1].text == f"blueness (a user's name for pattern {number})"
    drawing = ElementTree.fromstring(why._repr_svg_())
    assert len(drawing.findall("{*}g/{*}circle")) == len(why.concepts)
    assert len(drawing.findall("{*}image")) > 1


def test_training_uses_the_names_of_patterns(tiny, photos, calibration):
    paths = sorted(photos.glob("*/0*.png"))
    names = [{"name": "redness", "examples": [str(paths[-1])]}]
    seen = {"calibration": calibration, "patterns_per_class": 1, "names": names}
    model = ConceptClassifier(CONCEPTS, encoder=Encoder(tiny), seen=seen)
    model.fit(paths, [path.parent.name for path in paths])
    assert any(part.text.startswith("redness (") for part in model.explain(paths[-1:])[0].concepts)


def test_cluster_run_is_the_same_seen_run(command, photos, settings, calibration, tmp_path):
    pictures, out = shutil.copytree(photos, tmp_path / "photos"), tmp_path / "embedded"
    (pictures / "green/broken.png").touch()
    settings = [*settings, "--set", f"seen.calibration={calibration}"]
    call = [sys.executable, "-m", "explain.cluster", "--images", pictures, "--out", out]
    subprocess.run([*call, *settings, "--workers", "2", "--part-size", "40"], check=True)
    command("--config", out / "embedded.toml", "--out", tmp_path / "spread")
    command("--images", pictures, "--out", tmp_path / "alone", *settings)
    for name in ("model.safetensors", "explanations.jsonl"):
        assert (tmp_path / "spread" / name).read_bytes() == (tmp_path / "alone" / name).read_bytes()
    assert 'class="overlay"' in (tmp_path / "spread/report.html").read_text()


def test_rows_from_another_encoder_are_a_value_error():
    rng = np.random.default_rng(0)
    rows, other = (rng.normal(size=(40, 256)) + rng.normal(size=256) for _ in range(2))
    model = ConceptClassifier(CONCEPTS, rng.normal(size=(6, 256))).fit(rows, np.arange(40) % 2)
    with pytest.raises(ValueError, match="not from the encoder"):
        model.predict(other)
