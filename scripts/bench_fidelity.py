"""Measure how far a cheaper precision moves SigLIP's embeddings, and a run's results, from f32."""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np

import common

COUNT = 200


def top_five(run: Path) -> list[set[str]]:
    """Each test image's five concepts with the largest contributions."""
    tops = []
    for line in (run / "explanations.jsonl").read_text().splitlines():
        concepts = sorted(
            json.loads(line)["concepts"], key=lambda concept: -concept["contribution"]
        )
        tops.append({concept["text"] for concept in concepts[:5]})
    return tops


def compare_runs(scratch: Path, precision: str, method: str) -> None:
    runs = [scratch / name for name in ("f32", precision)]
    for run in runs:
        settings = [f"--set=encoder.precision={run.name}", f"--set=coding.method={method}"]
        common.explain("--config=cifar10.toml", *settings, "--out", run)
    before, after = (json.loads((run / "metrics.json").read_text())["accuracy"] for run in runs)
    kept = np.mean([len(a & b) for a, b in zip(*map(top_five, runs), strict=True)])
    print(
        f"main job, {method}: accuracy {before:.3f} -> {after:.3f}; {kept:.2f} of the top five stay"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "photographs", type=Path, help="a folder of JPEG files, such as Imagenette's"
    )
    parser.add_argument("--precision", default="int8")
    arguments = parser.parse_args()
    photographs = common.draw_photographs(arguments.photographs, COUNT)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for kind, inputs in {
            "photographs": ["--images", *photographs],
            "CIFAR images": [
                "--images",
                common.save_images(common.sample_images(COUNT), scratch / "in"),
            ],
            "concepts": ["--texts", common.ROOT / "concepts/cifar10.txt"],
        }.items():
            exact = common.embed(scratch, *inputs, "--precision=f32")
            cheap = common.embed(scratch, *inputs, "--precision", arguments.precision)
            cosines = (exact * cheap).sum(axis=1)
            print(f"{kind}: mean cosine {cosines.mean():.5f}, lowest {cosines.min():.5f}")
        for method in ("grounded", "paper"):
            compare_runs(scratch, arguments.precision, method)


if __name__ == "__main__":
    main()
