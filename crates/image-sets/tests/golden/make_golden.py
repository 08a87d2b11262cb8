"""Write pictures in awkward encodings, for the tests of decoding.

Every file in a folder should decode to the same pixels as the PNG that has the folder's name.
"""

import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pillow_heif
from PIL import Image, PngImagePlugin

HERE = Path(__file__).parent
BEST_JPEG = {"quality": 100, "subsampling": 0}

EXIF_ORIENTATION = 0x0112
TURN_CLOCKWISE = 6
# A PNG chunk has a length, a type and a checksum of four bytes each, besides its data.
CHUNK_OVERHEAD = 12


def save(image: Image.Image, name: str, **options: Any) -> None:
    (HERE / name).parent.mkdir(exist_ok=True)
    image.save(HERE / name, **options)


def gradient() -> Image.Image:
    """Draw a picture that changes under every rotation and flip."""
    rows, columns = np.mgrid[:12, :16]
    red = columns * 12
    green = rows * 16
    blue = np.full_like(rows, 90)
    return Image.fromarray(np.stack([red, green, blue], -1).astype(np.uint8))


def write_colour(colour: Image.Image) -> None:
    save(colour, "colour.png")
    save(colour, "colour/progressive.jpg", progressive=True, **BEST_JPEG)
    save(colour, "colour/really-png.JPEG", format="PNG")
    save(colour, "colour/lossless.webp", lossless=True)
    save(colour, "colour/animated.gif", save_all=True, append_images=[colour.rotate(180)])
    save(colour, "colour/phone.heic", quality=95, chroma=444)

    save(colour, "colour/lzw.tiff", compression="tiff_lzw")
    save(colour, "colour/jpeg-inside.tiff", compression="jpeg", quality=100)
    save(colour, "colour/big.tiff", big_tiff=True)

    save(colour.convert("CMYK"), "colour/cmyk.jpg", **BEST_JPEG)
    save(colour.convert("CMYK"), "colour/cmyk.tiff")
    save(colour.convert("YCbCr"), "colour/ycbcr.tiff")

    save(colour.quantize(), "colour/palette.png")
    save(colour.quantize(), "colour/palette.bmp")
    save(colour.quantize(), "colour/palette.tiff", compression="tiff_lzw")
    save(colour.quantize(), "colour/palette-big.tiff", big_tiff=True)


def write_turned_by_exif(sideways: Image.Image) -> None:
    """Write a sideways picture with EXIF data that turns it upright."""
    exif = Image.Exif()
    exif[EXIF_ORIENTATION] = TURN_CLOCKWISE

    save(sideways, "colour/turned.jpg", exif=exif, **BEST_JPEG)
    save(sideways, "colour/turned.heic", exif=exif.tobytes(), quality=95, chroma=444)
    for extension in ("png", "webp", "tiff"):
        save(sideways, f"colour/turned.{extension}", exif=exif, lossless=True)

    # Pillow removes one prefix as it saves, so a second is added to leave one in the file.
    twice_prefixed = b"Exif\0\0" + exif.tobytes()
    save(sideways, "colour/turned-prefixed.webp", exif=twice_prefixed, lossless=True)
    write_unusual_exif_chunks(exif.tobytes())


def write_unusual_exif_chunks(prefixed_exif: bytes) -> None:
    """Copy turned.png with a prefix in its EXIF chunk, and with that chunk after the pixels."""
    png = (HERE / "colour/turned.png").read_bytes()
    start = png.index(b"eXIf") - 4
    end = start + CHUNK_OVERHEAD + int.from_bytes(png[start : start + 4])

    body = b"eXIf" + prefixed_exif
    chunk = struct.pack(">I", len(prefixed_exif)) + body + struct.pack(">I", zlib.crc32(body))
    (HERE / "colour/turned-prefixed.png").write_bytes(png[:start] + chunk + png[end:])

    pixel_chunks = png[end:-CHUNK_OVERHEAD]
    end_chunk = png[-CHUNK_OVERHEAD:]
    late = png[:start] + pixel_chunks + png[start:end] + end_chunk
    (HERE / "colour/turned-late.png").write_bytes(late)


def write_turned_by_xmp(sideways: Image.Image) -> None:
    """Write a sideways picture whose orientation is given only as an XMP attribute or element."""
    xmp = b'<x:xmpmeta><rdf:Description tiff:Orientation="6"/></x:xmpmeta>'
    save(sideways, "colour/turned-xmp.jpg", xmp=xmp, **BEST_JPEG)
    save(sideways, "colour/turned-xmp.webp", xmp=xmp, lossless=True)

    metadata = PngImagePlugin.PngInfo()
    metadata.add_itxt("XML:com.adobe.xmp", "<tiff:Orientation>6</tiff:Orientation>")
    save(sideways, "colour/turned-xmp.png", pnginfo=metadata)


def write_grey(grey: Image.Image) -> None:
    save(grey, "grey.png")
    save(grey, "grey/plain.jpg", **BEST_JPEG)
    save(grey.convert("LA"), "grey/alpha.tiff")
    save(Image.fromarray(np.asarray(grey, np.float32) / 255), "grey/floats.tiff")

    sixteen_bit = np.asarray(grey).astype(np.uint16) * 257
    for extension in ("png", "tiff"):
        save(Image.fromarray(sixteen_bit), f"grey/16-bit.{extension}")


def write_transparent(colour: Image.Image) -> None:
    """Write a picture whose left half is transparent, and how it should look on white."""
    pixels = np.array(colour.convert("RGBA"))
    pixels[:, :8] = 0
    cut_out = Image.fromarray(pixels)

    white = Image.new("RGBA", cut_out.size, "white")
    save(Image.alpha_composite(white, cut_out), "on-white.png")
    for extension in ("png", "webp", "tiff", "gif"):
        save(cut_out, f"on-white/cut-out.{extension}", lossless=True)


def main() -> None:
    pillow_heif.register_heif_opener()
    colour = gradient()
    sideways = colour.transpose(Image.Transpose.ROTATE_90)

    write_colour(colour)
    write_turned_by_exif(sideways)
    write_turned_by_xmp(sideways)
    write_grey(colour.convert("L"))
    write_transparent(colour)


if __name__ == "__main__":
    main()
