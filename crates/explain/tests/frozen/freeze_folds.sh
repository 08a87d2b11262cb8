#!/usr/bin/env bash
# Stores two cross-validated runs with their pictures, one with taught concepts and one with several
# labels, and an evaluation of the second.
#
# Usage: freeze_folds.sh EXPLAIN_BINARY NAME. It needs the Python of scripts/requirements.txt.
set -euo pipefail
source "$(dirname "$0")/prepare.sh"
cp v2/calibration.safetensors "$scratch/kept"
cd "$scratch/kept"

# A picture may have a red top, a green bottom, both or neither.
python - <<'PYTHON'
from pathlib import Path

import numpy as np
from PIL import Image

CLASSES = ["neither", "upper", "lower", "both"]

rng = np.random.default_rng(0)
Path("photos").mkdir()
one_label = []
several_labels = []
for index in range(72):
    has_top = index % 2 == 1
    has_bottom = index // 2 % 2 == 1
    pixels = rng.integers(0, 120, (8, 8, 3), np.uint8)
    pixels[:4, :, 0] += np.uint8(110 * has_top)
    pixels[4:, :, 1] += np.uint8(110 * has_bottom)
    name = f"photos/{index:02}.png"
    Image.fromarray(pixels).save(name)

    # Each combination is a class. In a class of several kinds, the pictures of one kind would be
    # joined as near-copies, and too few groups would be left to trust the taught concept. Two
    # labels are wrong, for the audit to find.
    label = "upper" if index in (30, 60) else CLASSES[index % 4]
    part = f"p{index % 32}"
    one_label.append(f"{name},{label},{int(has_top)},{part}")

    labels = ";".join(["top"] * has_top + ["bottom"] * has_bottom)
    several_labels.append(f"{name},{labels},{part}")


def write_table(name, titles, rows):
    Path(name).write_text("\n".join([titles, *rows]) + "\n")


# The evaluation has two training pictures and eight new ones.
write_table("one.csv", "image,label,red top,part", one_label[:64])
write_table("several.csv", "image,labels,part", several_labels[:64])
write_table("few.csv", "image,labels,part", several_labels[62:])
PYTHON
printf 'fur\nwings\nwater\ngrass\nmetal\nthe sky\n' > list.txt

train() {
  "$explain" --concepts list.txt --encoder tiny/siglip --set encoder.revision=seeded \
    --set seen.calibration=calibration.safetensors --set seen.threshold=0.1 \
    --group part --folds 3 "$@"
}
train --images one.csv --concept-columns "red top" --out taught
train --images several.csv --out ../unfixed
"$explain" fix ../unfixed --relabel photos/05.png "not top" --leave-out photos/06.png --out several
"$explain" evaluate --model several few.csv --out judged
"$explain" predict --json --max-error 0.5 --model taught photos/0[0-7].png > taught.jsonl
"$explain" predict --json --model several photos/0[0-7].png > several.jsonl

# The calibration is in v2/, and nothing reads a report.
rm calibration.safetensors ./*/report.html
cp -r . "$out"
