#!/usr/bin/env bash
# Stores a table that `explain label` has split, and a run that was trained on it.
#
# Usage: freeze_labels.sh EXPLAIN_BINARY NAME.
set -euo pipefail
explain=$(realpath "$1")
cd "$(dirname "$0")"
out=$PWD/$2
mkdir "$out"

scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
mkdir -p "$scratch/models--tiny--siglip/snapshots" "$scratch/kept"
cp -r ../../../clip-embed/tests/golden/siglip "$scratch/models--tiny--siglip/snapshots/seeded"
export HF_HUB_CACHE=$scratch HF_HUB_OFFLINE=1 EXPLAIN_CACHE=$scratch

cp -r v4-credit/photos "$scratch/kept"
cd "$scratch/kept"
encoder=(--encoder tiny/siglip --set encoder.revision=seeded)

# These pictures have a red top if their number is odd.
"$explain" label photos --classes plain,red --next 40 --seed 3 "${encoder[@]}" |
  cut -d, -f1-3 | sed -E 's/([13579]\.png),,/\1,red,/; s/,,/,plain,/' > ../labels.csv
mv ../labels.csv .

printf 'fur\nwings\nwater\ngrass\nmetal\nthe sky\n' > list.txt
"$explain" --images labels.csv --concepts list.txt "${encoder[@]}" --out run
"$explain" predict --json --max-error 0.4 --model run photos/0[0-3].png > run.jsonl

# The pictures are in v4-credit/, and nothing reads a report.
rm -r photos run/report.html
cp -r . "$out"
