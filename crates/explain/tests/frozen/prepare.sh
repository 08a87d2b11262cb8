# The scripts that store runs source this, with their own arguments: EXPLAIN_BINARY NAME.
#
# It sets `explain` to the program, `out` to the new folder NAME, and `scratch` to a temporary
# folder. That has an empty folder `kept`, and caches the tiny encoder as tiny/siglip.
explain=$(realpath "$1")
cd "$(dirname "$0")"
out=$PWD/$2
mkdir "$out"

scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
mkdir -p "$scratch/models--tiny--siglip/snapshots" "$scratch/kept"
cp -r ../../../clip-embed/tests/golden/siglip "$scratch/models--tiny--siglip/snapshots/seeded"
export HF_HUB_CACHE=$scratch HF_HUB_OFFLINE=1 EXPLAIN_CACHE=$scratch
