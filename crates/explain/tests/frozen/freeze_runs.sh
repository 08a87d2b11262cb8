#!/usr/bin/env bash
# Stores a seen run with a drawn split, a fix and a named pattern, and an evaluation, with their
# pictures.
#
# Usage: freeze_runs.sh EXPLAIN_BINARY NAME. It needs the Python of scripts/requirements.txt.
set -euo pipefail
source "$(dirname "$0")/prepare.sh"
cp v2/calibration.safetensors "$scratch"
cd "$scratch/kept"

python - <<'PYTHON'
from pathlib import Path

import numpy as np
from PIL import Image

rng = np.random.default_rng(0)
for channel, name in enumerate(["red", "green"]):
    Path("photos", name).mkdir(parents=True)
    for index in range(15):
        pixels = rng.integers(0, 160, (8, 8, 3), np.uint8)
        pixels[..., channel] += 90
        Image.fromarray(pixels).save(f"photos/{name}/{index:02}.png")
PYTHON
printf 'fur\nwings\nwater\ngrass\nmetal\nthe sky\n' > list.txt
cp ../calibration.safetensors .

train() {
  "$explain" --images photos --concepts list.txt --encoder tiny/siglip \
    --set encoder.revision=seeded --set seen.calibration=calibration.safetensors \
    --set seen.threshold=0.1 --set seen.patterns_per_class=1 "$@"
}
train --out ../first

# A pattern is named by its example pictures. The last anchor is a pattern's.
examples=$(python -c 'import json, sys; print(json.load(sys.stdin)["anchors"][-1]["images"])' \
  < ../first/metrics.json)
train --out ../named --set "seen.names=[{name='a tint', examples=$examples}]"
"$explain" fix ../named --ban metal --leave-out "$(python -c "print($examples[-1])")" --out run
"$explain" evaluate --model run photos --out judged
"$explain" predict --json --max-error 0.5 --model run photos/red/00.png > predicted.json

# The calibration is in v2/, and nothing reads a report.
rm calibration.safetensors ./*/report.html
cp -r . "$out"
