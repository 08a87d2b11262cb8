import _thread
import json
import pickle
import signal
import threading
from xml.etree import ElementTree

import numpy as np
import pytest
from explain import ConceptClassifier, Encoder
from PIL import Image
from pillow_heif import register_heif_opener


def test_python_and_the_command_give_the_same_explanations(command, run, photos):
    paths = sorted(photos.glob("*/0[0-3].png"))
    printed = command("predict", "--json", "--model", run, *paths).splitlines()
    model = pickle.loads(pickle.dumps(ConceptClassifier.load(run)))
    for pictures in (paths, map(Image.open, paths)):
        found = [why.to_dict() for why in model.explain_images(pictures)]
        assert found == [json.loads(line) for line in printed]
    assert f"{model.explain_images(paths[0])[0]}\n\n" == command(
        "predict", "--model", run, paths[0]
    )


def test_command_opens_a_model_that_python_saved(command, tiny, photos, tmp_path):
    encoder, paths = Encoder(tiny), sorted(photos.glob("*/*.png"))
    model = ConceptClassifier(["fur", "<b>wings</b>", "water", "grass"], encoder=encoder)
    model.fit(encoder.images(paths), [path.parent.name for path in paths]).save(tmp_path / "m")
    (why,) = model.explain_images(paths[0])
    printed = command("predict", "--json", "--model", tmp_path / "m", paths[0])
    assert why.to_dict() == json.loads(printed)
    drawing = ElementTree.fromstring(why._repr_svg_())
    assert {part.text for part in why.concepts} <= set(drawing.itertext())
    assert drawing.find("{*}image") is not None


def test_encoder_equals_the_command_and_pickles(command, tiny, photos, tmp_path):
    out = tmp_path / "x.npy"
    command("embed", "--no-cache", "--encoder", tiny, "--images", photos, "--out", out)
    encoder = pickle.loads(pickle.dumps(Encoder(tiny, cache=False)))
    np.testing.assert_array_equal(encoder.images(sorted(photos.glob("*/*"))), np.load(out))
    assert encoder.images([]).shape == encoder.texts([]).shape == (0, np.load(out).shape[1])


def test_pil_image_embeds_as_its_file_does(tiny):
    register_heif_opener()
    golden, encoder = tiny.parents[3] / "image-sets/tests/golden", Encoder(tiny, cache=False)
    for path in golden.glob("*/*"):
        from_file, from_image = encoder.images([path, Image.open(path)])
        assert from_file @ from_image > 0.999, path


def test_errors_and_warnings_are_pythons_own(tiny, tmp_path):
    encoder = Encoder(tiny)
    (tmp_path / "empty.png").touch()
    with pytest.raises(OSError, match="empty.png is unreadable"):
        encoder.images(tmp_path / "empty.png")
    with pytest.raises(FileNotFoundError):
        encoder.images(tmp_path / "absent.png")
    with pytest.raises(FileNotFoundError):
        ConceptClassifier.load(tmp_path / "absent")
    with pytest.raises(ValueError, match="int8"):
        Encoder(tiny, precision="int3")
    with pytest.raises(TypeError, match="PIL"):
        encoder.images([np.zeros((8, 8, 3))])
    with pytest.warns(UserWarning, match="its end is cut"):
        encoder.texts("a long tail " * 30)


def test_other_threads_run_during_a_fit_and_ctrl_c_ends_it(monkeypatch):
    from explain import _native

    rows = np.random.default_rng(0).normal(size=(40_000, 256))
    native_fit, finished = _native.Model.fit, []

    class Watched:
        @staticmethod
        def fit(*arguments):
            # The timer needs the GIL, so it can only interrupt a fit that has released it.
            threading.Timer(0.2, _thread.interrupt_main).start()
            finished.extend(map(native_fit, *([argument] for argument in arguments)))

    # A job in the background starts deaf to Ctrl-C.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    monkeypatch.setattr(_native, "Model", Watched)
    with pytest.raises(KeyboardInterrupt):
        ConceptClassifier().fit(rows, np.arange(len(rows)) % 100)
    assert not finished
