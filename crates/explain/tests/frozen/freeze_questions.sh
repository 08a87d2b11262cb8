#!/usr/bin/env bash
# Stores two runs of Information Pursuit with their pictures: one asks about signs, and one about
# likenesses to words.
#
# Usage: freeze_questions.sh EXPLAIN_BINARY NAME.
set -euo pipefail
source "$(dirname "$0")/prepare.sh"

# These pictures have a red top if their number is odd, and a green bottom in every other pair.
cp -r v4-credit/photos "$scratch/kept"
cd "$scratch/kept"
classes=(neither upper lower both)
bottoms=(plain plain green green)
echo "image,label,red top,bottom" > labels.csv
for index in {0..71}; do
  printf 'photos/%02d.png,%s,%d,%s\n' \
    "$index" "${classes[index % 4]}" $((index % 2)) "${bottoms[index % 4]}" >> labels.csv
done
printf 'fur\nwings\nwater\ngrass\nmetal\nthe sky\n' > list.txt

train() {
  "$explain" --images labels.csv --concepts list.txt --encoder tiny/siglip \
    --set encoder.revision=seeded --set coding.method=ip "$@"
}
train --concept-columns "red top,bottom" --out signs
train --out words
for run in signs words; do
  "$explain" predict --json --model "$run" photos/0[0-7].png > "$run.jsonl"
done

# The pictures are in v4-credit/, and nothing reads a report.
rm -r photos ./*/report.html
cp -r . "$out"
