"""Write the tiny files in `headers`, whose quality, EXIF data and colour mode Pillow has set."""

from pathlib import Path

from PIL import ExifTags, Image

FOLDER = Path(__file__).parent / "headers"
TURNED_RIGHT = 6


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    picture = Image.new("RGB", (12, 8), "teal")

    for quality in (10, 50, 75, 93, 100):
        picture.save(FOLDER / f"quality-{quality}.jpg", quality=quality)

    exif = Image.Exif()
    exif[ExifTags.Base.Make] = "Maker"
    exif[ExifTags.Base.Model] = "Model 5"
    exif[ExifTags.Base.Orientation] = TURNED_RIGHT
    exif[ExifTags.Base.DateTime] = "2024:01:01 00:00:00"
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2020:03:09 12:00:00"
    for suffix in ("jpg", "png", "webp"):
        picture.save(FOLDER / f"camera.{suffix}", exif=exif)

    for mode in ("L", "RGBA", "I;16"):
        Image.new(mode, picture.size).save(FOLDER / f"{mode.replace(';', '')}.png")


if __name__ == "__main__":
    main()
