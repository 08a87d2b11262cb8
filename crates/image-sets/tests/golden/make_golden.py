"""Write awkward pictures. Each file in a folder should look like the PNG of that folder's name."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

HERE = Path(__file__).parent


def save(image: Image.Image, name: str, **options: Any) -> None:
    (HERE / name).parent.mkdir(exist_ok=True)
    image.save(HERE / name, **options)


rows, columns = np.mgrid[:12, :16]
colour = Image.fromarray(np.stack([columns * 12, rows * 16, rows * 0 + 90], -1).astype(np.uint8))
fine = {"quality": 100, "subsampling": 0}
save(colour, "colour.png")
save(colour, "colour/progressive.jpg", progressive=True, **fine)
save(colour, "colour/really-png.JPEG", format="PNG")
save(colour, "colour/lossless.webp", lossless=True)
save(colour, "colour/lzw.tiff", compression="tiff_lzw")
save(colour, "colour/jpeg-inside.tiff", compression="jpeg", quality=100)
save(colour, "colour/animated.gif", save_all=True, append_images=[colour.rotate(180)])
save(colour.convert("CMYK"), "colour/cmyk.jpg", **fine)
save(colour.convert("CMYK"), "colour/cmyk.tiff")
for ending in ("png", "bmp"):
    save(colour.quantize(), f"colour/palette.{ending}")

exif = Image.Exif()
exif[0x0112] = 6
sideways = colour.transpose(Image.Transpose.ROTATE_90)
save(sideways, "colour/turned.jpg", exif=exif, **fine)
for ending in ("png", "webp", "tiff"):
    save(sideways, f"colour/turned.{ending}", exif=exif, lossless=True)

grey = colour.convert("L")
save(grey, "grey.png")
save(grey, "grey/plain.jpg", **fine)
for ending in ("png", "tiff"):
    save(Image.fromarray(np.asarray(grey).astype(np.uint16) * 257), f"grey/16-bit.{ending}")

cut_out = np.array(colour.convert("RGBA"))
cut_out[:, :8] = 0
veiled = Image.fromarray(cut_out)
save(Image.alpha_composite(Image.new("RGBA", veiled.size, "white"), veiled), "on-white.png")
for ending in ("png", "webp", "tiff", "gif"):
    save(veiled, f"on-white/cut-out.{ending}", lossless=True)
