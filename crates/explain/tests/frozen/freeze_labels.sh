#!/usr/bin/env bash
# Stores a table that `explain label` has split, and a run that was trained on it.
#
# Usage: freeze_labels.sh EXPLAIN_BINARY NAME.
set -euo pipefail
source "$(dirname "$0")/prepare.sh"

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
