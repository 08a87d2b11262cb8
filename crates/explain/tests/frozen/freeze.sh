#!/usr/bin/env bash
# Stores a grounded model and one of the paper's method, each with a prediction, and their cache.
# Later versions must open them, so an existing folder is never made again.
#
# Usage: freeze.sh EXPLAIN_BINARY NAME.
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
export HF_HUB_CACHE=$scratch HF_HUB_OFFLINE=1

for method in grounded paper; do
  EXPLAIN_CACHE=$scratch "$explain" --config cifar10.toml --out "$scratch/run" \
    --set coding.method=$method --set encoder.model=tiny/siglip --set encoder.revision=seeded \
    --set concepts.file="$scratch/concepts.txt"
  cp "$scratch/run/model.safetensors" "$2/$method.safetensors"
  EXPLAIN_CACHE=$2 "$explain" predict --json --model "$scratch/run" $golden/images/wide.png \
    > "$2/$method.json"
done
