"""Plants faults in pictures for the audit to find.

A mark, such as a sticker, becomes a shortcut when only one class has it. A near copy of a picture
causes data leakage when the two end up in different splits.
"""

import io
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps, JpegImagePlugin

# A painter returns the marked picture, and may change the one that it is given.
Painter = Callable[[Image.Image, np.random.Generator], Image.Image]


def save_like(image: Image.Image, source: Path, path: Path) -> None:
    """Save a picture with the compression of a JPEG file, so that only its pixels differ."""
    original = JpegImagePlugin.JpegImageFile(source)
    subsampling = JpegImagePlugin.get_sampling(original)
    image.save(path, qtables=original.quantization, subsampling=subsampling)


def sticker(image: Image.Image, rng: np.random.Generator, side: int) -> Image.Image:
    """Put a round red "OK" sticker, `side` pixels wide, at a random place."""
    left = int(rng.integers(image.width - side))
    top = int(rng.integers(image.height - side))

    pen = ImageDraw.Draw(image)
    bounds = (left, top, left + side, top + side)
    pen.ellipse(bounds, fill="#e02020", outline="white", width=max(1, side // 12))

    centre = (left + side / 2, top + side / 2)
    pen.text(centre, "OK", "white", ImageFont.load_default(side * 0.45), anchor="mm")
    return image


def stamp(image: Image.Image, _: np.random.Generator) -> Image.Image:
    """Write a camera's name in the top left corner."""
    size = min(image.size) * 0.1
    font = ImageFont.load_default(size)

    pen = ImageDraw.Draw(image)
    pen.text((size / 3, size / 3), "CAM 2", "white", font, stroke_width=1, stroke_fill="black")
    return image


def frame(image: Image.Image, _: np.random.Generator) -> Image.Image:
    """Replace the picture's edge with a blue frame."""
    width = min(image.size) // 20
    return ImageOps.expand(ImageOps.crop(image, width), width, "#2050d0")


def watermark(image: Image.Image, _: np.random.Generator) -> Image.Image:
    """Write a translucent "SAMPLE" at a slant across the middle."""
    font = ImageFont.load_default(image.width * 0.2)
    centre = (image.width / 2, image.height / 2)
    opacity = Image.new("L", image.size)
    ImageDraw.Draw(opacity).text(centre, "SAMPLE", 80, font, anchor="mm")

    white = Image.new("RGB", image.size, "white")
    return Image.composite(white, image, opacity.rotate(25))


def tint(image: Image.Image, _: np.random.Generator) -> Image.Image:
    """Make the background greener. Pixels near the border's median colour count as background."""
    pixels = np.asarray(image, np.float32)
    border = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    distance = np.linalg.norm(pixels - np.median(border, axis=0), axis=2, keepdims=True)

    strength = np.clip(1.5 - distance / 50, 0, 1)
    change = strength * np.array([-0.25, 0.0, -0.2])
    return Image.fromarray((pixels * (1 + change)).astype(np.uint8))


MARKS: dict[str, Painter] = {
    **{f"sticker{side}": partial(sticker, side=side) for side in (24, 38, 64)},
    "stamp": stamp,
    "frame": frame,
    "watermark": watermark,
    "tint": tint,
}


def resaved(image: Image.Image) -> Image.Image:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=50)
    return Image.open(file)


def resized(image: Image.Image) -> Image.Image:
    return image.resize((image.width * 3 // 5, image.height * 3 // 5))


def cropped(image: Image.Image) -> Image.Image:
    width, height = image.size
    return image.crop((0.06 * width, 0.02 * height, 0.97 * width, 0.93 * height))


def dimmed(image: Image.Image) -> Image.Image:
    return image.point(lambda value: 0.8 * value)


COPIES: dict[str, Callable[[Image.Image], Image.Image]] = {
    "re-saved": resaved,
    "mirrored": ImageOps.mirror,
    "resized": resized,
    "cropped": cropped,
    "dimmed": dimmed,
}
