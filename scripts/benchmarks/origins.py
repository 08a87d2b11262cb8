"""Save one class of the waste set in another way, and see whether the audit says so.

It also shuffles the labels, where any finding is a false alarm. SETS holds `waste`, as
{train,test}/CLASS. docs/method.md says how it is drawn.
"""

import argparse
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageFilter, ImageOps

from generators.marks import save_like
from support import common

CHANGED_CLASS = "glass"
SHUFFLES = 20
BORDER_PIXELS = 3

# The words have no part in these checks, and testing them would take most of the time.
RUN_OPTIONS = ("--set", "seen.test_words=false")

# A saver writes a changed copy of a picture's file to a path.
Saver = Callable[[Path, Path], None]


def smaller(source: Path, path: Path) -> None:
    image = Image.open(source)
    save_like(image.resize((image.width * 3 // 4, image.height * 3 // 4)), source, path)


def as_png(source: Path, path: Path) -> None:
    Image.open(source).save(path.with_suffix(".png"))


def more_compressed(source: Path, path: Path) -> None:
    Image.open(source).save(path, quality=60)


def blurred(source: Path, path: Path) -> None:
    save_like(Image.open(source).filter(ImageFilter.GaussianBlur(1)), source, path)


def with_border(source: Path, path: Path) -> None:
    inside = ImageOps.crop(Image.open(source), BORDER_PIXELS)
    save_like(ImageOps.expand(inside, BORDER_PIXELS, "black"), source, path)


SAVERS: list[Saver] = [smaller, as_png, more_compressed, blurred, with_border]


def origins(data: Path, out: Path) -> Any:
    """Train on a folder or a table, and return the findings of the run's own audit."""
    common.explain("--images", data, *RUN_OPTIONS, "--out", out / "run")
    return common.read_metrics(out / "run")["audit"]["origins"]


def describe(findings: Any) -> str:
    listed = (f"{it['class']} by {it['trait']} {it['balanced_accuracy']:.1%}" for it in findings)
    return ", ".join(listed) or "no finding"


def resave(source: Path, out: Path, saver: Saver) -> None:
    folder = out / saver.__name__
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(source, folder / "data")

    for path in sorted(folder.glob(f"data/*/{CHANGED_CLASS}/*")):
        path.unlink()
        saver(source / path.relative_to(folder / "data"), path)

    print(f"{saver.__name__}: {describe(origins(folder / 'data', folder))}", flush=True)


def has_false_alarm(source: Path, out: Path, seed: int) -> bool:
    paths = sorted(source.glob("*/*/*"))
    labels = np.random.default_rng(seed).permutation([path.parent.name for path in paths])
    rows = [f"{it},{label},{it.parts[-3]}" for it, label in zip(paths, labels, strict=True)]

    folder = out / "shuffled"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    (folder / "labels.csv").write_text("\n".join(["image,label,split", *rows]))
    return bool(origins(folder / "labels.csv", folder))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path)
    parser.add_argument("--out", type=Path, default=Path("runs/bench-origins"))
    arguments = parser.parse_args()
    source = arguments.sets.resolve() / "waste"

    print(f"unchanged: {describe(origins(source, arguments.out))}", flush=True)
    for saver in SAVERS:
        resave(source, arguments.out, saver)

    count = sum(has_false_alarm(source, arguments.out, seed) for seed in range(SHUFFLES))
    print(f"With shuffled labels, there is a finding in {count} of {SHUFFLES} trials.")


if __name__ == "__main__":
    main()
