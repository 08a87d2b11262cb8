"""Write awkward pictures. Each file in a folder should look like the PNG of that folder's name."""

import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pillow_heif
from PIL import Image, PngImagePlugin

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

plain = (HERE / "colour/turned.png").read_bytes()
start = plain.index(b"eXIf") - 4
end = start + 12 + int.from_bytes(plain[start : start + 4])
prefixed = b"eXIf" + exif.tobytes()
chunk = struct.pack(">I", len(prefixed) - 4) + prefixed + struct.pack(">I", zlib.crc32(prefixed))
(HERE / "colour/turned-prefixed.png").write_bytes(plain[:start] + chunk + plain[end:])
late = plain[:start] + plain[end:-12] + plain[start:end] + plain[-12:]
(HERE / "colour/turned-late.png").write_bytes(late)
# Pillow takes one prefix off.
save(sideways, "colour/turned-prefixed.webp", exif=b"Exif\0\0" + exif.tobytes(), lossless=True)
xmp = '<x:xmpmeta><rdf:Description tiff:Orientation="6"/></x:xmpmeta>'
save(sideways, "colour/turned-xmp.jpg", xmp=xmp.encode(), **fine)
save(sideways, "colour/turned-xmp.webp", xmp=xmp.encode(), lossless=True)
notes = PngImagePlugin.PngInfo()
notes.add_itxt("XML:com.adobe.xmp", "<tiff:Orientation>6</tiff:Orientation>")
save(sideways, "colour/turned-xmp.png", pnginfo=notes)

pillow_heif.register_heif_opener()
save(colour, "colour/phone.heic", quality=95, chroma=444)
save(sideways, "colour/turned.heic", exif=exif.tobytes(), quality=95, chroma=444)
save(colour.quantize(), "colour/palette.tiff", compression="tiff_lzw")
save(colour.quantize(), "colour/palette-big.tiff", big_tiff=True)
save(colour, "colour/big.tiff", big_tiff=True)
save(colour.convert("YCbCr"), "colour/ycbcr.tiff")

grey = colour.convert("L")
save(grey.convert("LA"), "grey/alpha.tiff")
save(Image.fromarray(np.asarray(grey, np.float32) / 255), "grey/floats.tiff")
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
