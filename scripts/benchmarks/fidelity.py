"""Measure how far a cheaper precision moves embeddings, and a run's results, from f32."""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from support import common, regions

COUNT = 200


def compare_runs(scratch: Path, encoder: str, precision: str) -> None:
    """The README's example, trained and tested wholly in each precision."""
    runs = []
    for name in ("f32", precision):
        settings = [f"--set=encoder.precision={name}", "--set=report.baselines=false"]
        common.explain(
            "--config=cifar10.toml", *settings, "--encoder", encoder, "--out", scratch / name
        )
        lines = (scratch / name / "explanations.jsonl").read_text().splitlines()
        runs.append([json.loads(line) for line in lines])
    before, after = (np.mean([why["prediction"] == why["label"] for why in run]) for run in runs)
    pairs = list(zip(*runs, strict=True))
    answers = np.mean([a["prediction"] == b["prediction"] for a, b in pairs])
    alike = np.mean([words(a) == words(b) for a, b in pairs])
    kept = sum(len(words(a) & words(b)) for a, b in pairs) / sum(len(words(a)) for a, _ in pairs)
    print(f"{precision}: accuracy {before:.3f} -> {after:.3f}, same prediction {answers:.1%}")
    print(f"  all words the same in {alike:.1%} of pictures; {kept:.1%} of the words stay")


def words(why: dict[str, Any]) -> set[str]:
    return {part["text"] for part in why["concepts"] if part["kind"] == "word"}


def embed(scratch: Path, inputs: list[Any], precision: str) -> np.ndarray:
    parts = ["--regions", scratch / f"{precision}.npy"] if "--images" in inputs else []
    return common.embed(scratch, *parts, "--precision", precision, *inputs)


def report(title: str, cosines: np.ndarray) -> None:
    print(f"{title}: mean cosine {cosines.mean():.5f}, lowest {cosines.min():.5f}", flush=True)


def compare_regions(scratch: Path, precision: str) -> None:
    """Rounding also moves patches between clusters, so only regions of the same patches compare."""
    files = [scratch / f"{name}.npy" for name in ("f32", precision)]
    (exact, _), (cheap, _) = map(regions.read, files)
    first, second = (np.eye(exact.shape[1])[regions.parse(file)[1]] for file in files)
    shared = first.transpose(0, 2, 1) @ second
    is_same = (shared == first.sum(axis=1)[:, :, None]) & (shared == second.sum(axis=1)[:, None])
    cosines = (exact @ cheap.transpose(0, 2, 1))[is_same]
    report(f"  the {is_same.any(axis=2).mean():.0%} of regions with the same patches", cosines)
    print(f"  of which under 0.995: {(cosines < 0.995).mean():.2%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "photographs", type=Path, help="a folder of JPEG files, such as Imagenette's"
    )
    parser.add_argument("--precision", nargs="+", default=["int8", "bf16"])
    parser.add_argument("--encoder", default="siglip2")
    parser.add_argument("--no-runs", action="store_true", help="compare only the embeddings")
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
            "concepts": ["--texts", common.save_sample_concepts(scratch)],
        }.items():
            inputs = [*inputs, "--encoder", arguments.encoder]
            exact = embed(scratch, inputs, "f32")
            for precision in arguments.precision:
                report(
                    f"{precision}, {kind}", (exact * embed(scratch, inputs, precision)).sum(axis=1)
                )
                if "--images" in inputs:
                    compare_regions(scratch, precision)
        for precision in () if arguments.no_runs else arguments.precision:
            compare_runs(scratch, arguments.encoder, precision)


if __name__ == "__main__":
    main()
