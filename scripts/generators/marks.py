"""Marks of the kinds that become shortcuts, and copies of the kinds that leak."""

import io
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

Painter = Callable[[Image.Image, np.random.Generator], Image.Image]


def sticker(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    side = min(image.size) // 5
    left, top = (int(rng.integers(length - side)) for length in image.size)
    pen = ImageDraw.Draw(image)
    pen.ellipse((left, top, left + side, top + side), "#e02020", "white", max(1, side // 12))
    middle = (left + side / 2, top + side / 2)
    pen.text(middle, "OK", "white", ImageFont.load_default(side * 0.45), anchor="mm")
    return image


def stamp(image: Image.Image, _: np.random.Generator) -> Image.Image:
    size = min(image.size) * 0.1
    font = ImageFont.load_default(size)
    ImageDraw.Draw(image).text(
        (size / 3, size / 3), "CAM 2", "white", font, stroke_width=1, stroke_fill="black"
    )
    return image


def frame(image: Image.Image, _: np.random.Generator) -> Image.Image:
    width = min(image.size) // 20
    return ImageOps.expand(ImageOps.crop(image, width), width, "#2050d0")


def watermark(image: Image.Image, _: np.random.Generator) -> Image.Image:
    mask, font = Image.new("L", image.size), ImageFont.load_default(image.width * 0.2)
    ImageDraw.Draw(mask).text((image.width / 2, image.height / 2), "SAMPLE", 80, font, anchor="mm")
    return Image.composite(Image.new("RGB", image.size, "white"), image, mask.rotate(25))


def tint(image: Image.Image, _: np.random.Generator) -> Image.Image:
    """Greens whatever is near the border's usual colour."""
    pixels = np.asarray(image, np.float32)
    border = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    distance = np.linalg.norm(pixels - np.median(border, axis=0), axis=2, keepdims=True)
    shift = np.clip(1.5 - distance / 50, 0, 1) * np.array([-0.25, 0.0, -0.2])
    return Image.fromarray((pixels * (1 + shift)).astype(np.uint8))


MARKS: dict[str, Painter] = {
    painter.__name__: painter for painter in (sticker, stamp, frame, watermark, tint)
}


def resaved(image: Image.Image) -> Image.Image:
    image.save(file := io.BytesIO(), "JPEG", quality=50)
    return Image.open(file)


def cropped(image: Image.Image) -> Image.Image:
    width, height = image.size
    return image.crop((0.06 * width, 0.02 * height, 0.97 * width, 0.93 * height))


COPIES: dict[str, Callable[[Image.Image], Image.Image]] = {
    "re-saved": resaved,
    "mirrored": ImageOps.mirror,
    "resized": lambda image: image.resize((image.width * 3 // 5, image.height * 3 // 5)),
    "cropped": cropped,
    "dimmed": lambda image: image.point(lambda value: 0.8 * value),
}
