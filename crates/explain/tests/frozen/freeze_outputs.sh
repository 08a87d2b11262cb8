#!/usr/bin/env bash
# Stores one of each kind of output. Later versions must open the run.
#
# Usage: freeze_outputs.sh EXPLAIN_BINARY NAME.
set -euo pipefail
explain=$(realpath "$1")
cd "$(dirname "$0")"
mkdir "$2"
out=$(realpath "$2")
golden=$(realpath ../../../clip-embed/tests/golden)

scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"
mkdir -p models--tiny--siglip/snapshots photos/a photos/b
cp -r "$golden/siglip" models--tiny--siglip/snapshots/seeded
cp "$golden"/images/{wide,tall}.png photos/a
cp "$golden"/images/{small,exact}.png photos/b
printf 'fur\nwings\n=water\nthe sky\n%s\n' "$(printf 'long %.0s' {1..15})" > list.txt
cat > grid.toml <<'TOML'
trials = 2
[[grid]]
n = 8
code = "gaussian"
s = { from = 1, to = 1, step = 1 }
m = { from = 4, to = 4, step = 1 }
TOML

export HF_HUB_CACHE=$scratch HF_HUB_OFFLINE=1 EXPLAIN_CACHE=$scratch
data=(--images photos --concepts list.txt)
data+=(--set encoder.model=tiny/siglip --set encoder.revision=seeded)
"$explain" "${data[@]}" --out "$out/run"
"$explain" concepts "${data[@]}" --out "$out/review"
"$explain" predict --model "$out/run" photos/a/wide.png \
  --figure "$out/figures" --csv "$out/figures/table.csv"
"$explain" reproduce recovery --config grid.toml --out "$out/plots"
"$explain" reproduce accuracy "${data[@]}" --max-sparsity 1 --out "$out/plots"
cp list.txt grid.toml "$out/review"

# The pictures' place becomes relative to the run, and is left for a test to fill.
sed -i "s|$scratch/|../|g" "$out/run/config.toml"
sed -i "s|$scratch/||g; s|${scratch//\//\&#x2f;}&#x2f;||g" "$out"/run/{*.json*,*.html}
