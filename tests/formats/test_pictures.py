"""Very long pictures, and colour profiles in CMYK JPEG and in HEIC, against Pillow."""

import io
import itertools
import struct

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageCms
from runs import put_by_class, train

from support.common import TINY_ENCODER, embed, predict, read_metrics, sample_images

SRGB = ImageCms.createProfile("sRGB")
SRGB_BYTES = ImageCms.ImageCmsProfile(SRGB).tobytes()


def cmyk_profile():
    """Make an ICC profile of inks that are far from the usual ones, as one table to CIELAB.

    It spans white to black, since Pillow would otherwise stretch it to do so.
    """
    table = bytearray()
    for cyan, magenta, yellow, black in itertools.product((0, 1), repeat=4):
        lightness = 255 - 45 * cyan - 35 * magenta - 25 * yellow - 150 * black
        table += bytes(
            [lightness, 128 + 25 * cyan - 25 * magenta, 128 + 15 * magenta - 20 * yellow]
        )

    identity = struct.pack(">9i", *(65536 * np.eye(3, dtype=int)).flat)
    curve = bytes(range(256))
    tag = b"mft1" + bytes(4) + bytes([4, 3, 2, 0]) + identity + curve * 4 + table + curve * 3

    header = bytearray(SRGB_BYTES[:128])
    header[:4] = struct.pack(">I", 144 + len(tag))
    header[8:24] = bytes([2, 0x10, 0, 0]) + b"prtrCMYKLab "
    return bytes(header) + struct.pack(">I4sII", 1, b"A2B0", 144, len(tag)) + tag


def swapped_profile():
    """Make a profile whose red is sRGB's green, and the other way round."""
    return SRGB_BYTES.replace(b"rXYZ", b"?XYZ").replace(b"gXYZ", b"rXYZ").replace(b"?XYZ", b"gXYZ")


@pytest.mark.parametrize("name", ["inks.jpg", "phone.heic"])
def test_colour_profile_is_obeyed(name, tmp_path):
    pillow_heif.register_heif_opener()
    mode, profile = ("CMYK", cmyk_profile()) if name == "inks.jpg" else ("RGB", swapped_profile())
    picture = sample_images(2)[1].resize((64, 64)).convert(mode)
    picture.save(name, icc_profile=profile, quality=95)

    saved = Image.open(name)
    ImageCms.profileToProfile(saved, io.BytesIO(profile), SRGB, outputMode="RGB").save("right.png")
    Image.fromarray(np.asarray(saved.convert("RGB"))).save("ignored.png")

    files = [name, "right.png", "ignored.png"]
    ours, right, ignored = embed(tmp_path, "--encoder", TINY_ENCODER, "--images", *files)
    assert np.linalg.norm(ours - right) < 0.1 * np.linalg.norm(ignored - right)


def test_thing_on_a_long_strip_is_judged_as_the_thing_alone(export, tmp_path):
    put_by_class(export)
    thing = export.folder / "jar/p000002.png"
    strip = Image.new("RGB", (9 * 32, 32), "grey")
    strip.paste(Image.open(thing), (5 * 32, 0))
    strip.save("strip.png")

    run = train(export.folder)
    [alone] = predict(run, thing)
    [on_strip] = predict(run, tmp_path / "strip.png")
    assert on_strip["box"] == pytest.approx([5 / 9, 0, 6 / 9, 1], abs=0.005)
    assert on_strip["prediction"] == alone["prediction"] == "jar"

    whole = train(export.folder, "--subject", "whole", out="whole")
    assert predict(whole, tmp_path / "strip.png")[0].get("box", [0, 0, 1, 1]) == [0, 0, 1, 1]


def test_different_things_on_like_strips_are_not_copies(export):
    for index, thing in enumerate(sample_images(60)):
        strip = Image.new("RGB", (9 * 32, 32), "grey")
        strip.paste(thing, (4 * 32, 0))
        folder = export.folder / ["train", "train", "test"][index % 3] / "ab"[index % 2]
        folder.mkdir(parents=True, exist_ok=True)
        strip.save(folder / f"{index}.png")

    assert read_metrics(train(export.folder))["leaked_images"] == 0
