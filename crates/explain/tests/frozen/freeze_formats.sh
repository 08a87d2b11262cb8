#!/usr/bin/env bash
# Stores a run whose pictures lie in a shard, and one with labels that are unknown.
#
# Usage: freeze_formats.sh EXPLAIN_BINARY NAME.
set -euo pipefail
source "$(dirname "$0")/prepare.sh"

# These pictures have a red top if their number is odd, and a green bottom in every other pair.
cp -r v4-credit/photos "$scratch/kept"
cd "$scratch/kept"
tops=(plain red)
members=()
echo "image,red,green" > findings.csv
for index in {0..19}; do
  name=$(printf 'photos/%02d' "$index")
  echo "${tops[index % 2]}" > "$name.cls"
  members+=("$name.png" "$name.cls")
  echo "$name.png,$((index % 2)),$((index % 3 ? index % 4 / 2 : -1))" >> findings.csv
done
tar --create --file shard.tar --owner 0 --group 0 --numeric-owner "${members[@]}"
printf 'fur\nwings\nwater\ngrass\nmetal\nthe sky\n' > list.txt

train() {
  "$explain" --concepts list.txt --encoder tiny/siglip --set encoder.revision=seeded "$@"
}
train --images shard.tar --out packed
train --images findings.csv --folds 2 --out unknown
for run in packed unknown; do
  "$explain" predict --json --model "$run" photos/0[0-3].png > "$run.jsonl"
done

# The pictures are in v4-credit/, and nothing reads a report.
rm -r photos ./*/report.html
cp -r . "$out"
