#!/usr/bin/env bash
# Stores a seen model, its calibration, a cache with regions and a fixed run.
#
# Usage: freeze_seen.sh EXPLAIN_BINARY NAME. It needs the Python of scripts/requirements.txt.
set -euo pipefail
explain=$(realpath "$1")
cd "$(dirname "$0")"
mkdir "$2"

scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
golden=../../../clip-embed/tests/golden
mkdir -p "$scratch/models--tiny--siglip/snapshots"
cp -r $golden/siglip "$scratch/models--tiny--siglip/snapshots/seeded"
head -n 21 ../../../../concepts/cifar10.txt > "$scratch/concepts.txt"
export HF_HUB_CACHE=$scratch HF_HUB_OFFLINE=1 EXPLAIN_CACHE=$scratch

scripts=../../../../scripts
PYTHONPATH=$scripts python - "$scratch" <<'PYTHON'
import sys
from pathlib import Path

from support import common

for index, image in enumerate(common.sample_images(60)):
    image.save(Path(sys.argv[1]) / f"{index}.jpg")
PYTHON
python $scripts/calibrate.py "$(realpath $golden/siglip)" "$scratch" "$2/calibration.safetensors"

train() {
  "$explain" --encoder tiny/siglip --set encoder.revision=seeded \
    --concepts "$scratch/concepts.txt" --set seen.patterns_per_class=1 --set seen.threshold=0.1 "$@"
}
train --config cifar10.toml --out "$scratch/run" --set data.train_limit=40 \
  --set seen.calibration="$2/calibration.safetensors"
cp "$scratch/run/model.safetensors" "$2/seen.safetensors"
EXPLAIN_CACHE=$2 "$explain" predict --json --model "$scratch/run" $golden/images/wide.png \
  > "$2/seen.json"

# A run that ignores a mark and has a value of white, without its report.
cp "$2/calibration.safetensors" "$scratch"
python $scripts/plant_shortcut.py "$scratch/planted"
cats=("$scratch"/planted/train/cat/*)
place="{image='${cats[0]}', cells='9999900990099999'}"
train --images "$scratch/planted" --out "$scratch/fixed" --set data.test_limit=10 \
  --set data.white=4095 --set seen.calibration="$scratch/calibration.safetensors" \
  --set "fixes.ignore=[{id='frame', class='cat', places=[$place]}]"
rm "$scratch/fixed/report.html"
cp -r "$scratch/fixed" "$2-run"
"$explain" predict --json --max-error 0.95 --model "$2-run" $golden/images/wide.png \
  > "$2/fixed.json"
