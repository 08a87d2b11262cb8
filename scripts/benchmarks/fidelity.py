"""Measure how far a cheaper precision moves embeddings, and a run's results, from f32."""

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from support import common, regions
from support.common import Explanation

PICTURE_COUNT = 200


def print_cosines(title: str, cosines: np.ndarray) -> None:
    print(f"{title}: mean cosine {cosines.mean():.5f}, lowest {cosines.min():.5f}", flush=True)


def regions_file(scratch: Path, precision: str) -> Path:
    return scratch / f"{precision}.npy"


def embed(scratch: Path, inputs: Sequence[object], precision: str) -> np.ndarray:
    """Embed in one precision. The regions of pictures are kept in `regions_file`."""
    options = ["--regions", regions_file(scratch, precision)] if "--images" in inputs else []
    return common.embed(scratch, *options, "--precision", precision, *inputs)


def membership(file: Path) -> np.ndarray:
    """Return an array by picture, patch and region, which is 1 where the patch is in the region."""
    stored = regions.parse(file)
    region_count = stored.directions.shape[1]
    return np.asarray(np.eye(region_count)[stored.patch_regions])


def compare_regions(exact_file: Path, cheap_file: Path) -> None:
    """Compare the regions that have the same patches in both precisions.

    Rounding also moves patches between regions, and regions that differ so cannot be compared.
    """
    exact_members = membership(exact_file)
    cheap_members = membership(cheap_file)

    # These arrays are indexed by picture, exact region and cheap region.
    shared_patches = exact_members.transpose(0, 2, 1) @ cheap_members
    covers_exact = shared_patches == exact_members.sum(axis=1)[:, :, None]
    covers_cheap = shared_patches == cheap_members.sum(axis=1)[:, None]
    is_same = covers_exact & covers_cheap

    exact = regions.read(exact_file).embeddings
    cheap = regions.read(cheap_file).embeddings
    cosines = (exact @ cheap.transpose(0, 2, 1))[is_same]

    matched_share = is_same.any(axis=2).mean()
    print_cosines(f"  the {matched_share:.0%} of regions with the same patches", cosines)
    print(f"  of which under 0.995: {(cosines < 0.995).mean():.2%}")


def compare_embeddings(
    scratch: Path, kind: str, inputs: Sequence[object], precisions: list[str]
) -> None:
    """Embed the inputs, which are options of `explain embed`, in f32 and in each precision."""
    exact = embed(scratch, inputs, "f32")

    for precision in precisions:
        cheap = embed(scratch, inputs, precision)
        print_cosines(f"{precision}, {kind}", (exact * cheap).sum(axis=1))

        if "--images" in inputs:
            compare_regions(regions_file(scratch, "f32"), regions_file(scratch, precision))


def run_sample(scratch: Path, encoder: str, precision: str) -> list[Explanation]:
    """Train and test on the CIFAR-10 sample in one precision."""
    run = scratch / precision
    settings = [f"--set=encoder.precision={precision}", "--set=report.baselines=false"]
    common.explain("--config=cifar10.toml", *settings, "--encoder", encoder, "--out", run)
    return common.read_explanations(run)


def accuracy(explanations: list[Explanation]) -> float:
    return float(np.mean([picture["prediction"] == picture["label"] for picture in explanations]))


def words(explanation: Explanation) -> set[str]:
    return {concept["text"] for concept in explanation["concepts"] if concept["kind"] == "word"}


def compare_runs(scratch: Path, encoder: str, precision: str) -> None:
    """Compare the predictions and words of a whole run in f32 with those in a cheaper precision."""
    exact_run = run_sample(scratch, encoder, "f32")
    cheap_run = run_sample(scratch, encoder, precision)
    pairs = list(zip(exact_run, cheap_run, strict=True))

    same_prediction = np.mean(
        [exact["prediction"] == cheap["prediction"] for exact, cheap in pairs]
    )
    print(
        f"{precision}: accuracy {accuracy(exact_run):.3f} -> {accuracy(cheap_run):.3f}, "
        f"same prediction {same_prediction:.1%}"
    )

    same_words = np.mean([words(exact) == words(cheap) for exact, cheap in pairs])
    kept_words = sum(len(words(exact) & words(cheap)) for exact, cheap in pairs)
    all_words = sum(len(words(exact)) for exact in exact_run)
    print(
        f"  all words the same in {same_words:.1%} of pictures; "
        f"{kept_words / all_words:.1%} of the words stay"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "photographs", type=Path, help="a folder of JPEG files, such as Imagenette's"
    )
    parser.add_argument("--precision", nargs="+", default=["int8-rotated", "int8", "bf16"])
    parser.add_argument("--encoder", default="siglip2")
    parser.add_argument("--no-runs", action="store_true", help="compare only the embeddings")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        photographs = common.draw_photographs(arguments.photographs, PICTURE_COUNT)
        cifar_folder = common.save_images(common.sample_images(PICTURE_COUNT), scratch / "in")
        inputs_by_kind = {
            "photographs": ["--images", *photographs],
            "CIFAR images": ["--images", cifar_folder],
            "concepts": ["--texts", common.save_sample_concepts(scratch)],
        }

        for kind, inputs in inputs_by_kind.items():
            options = [*inputs, "--encoder", arguments.encoder]
            compare_embeddings(scratch, kind, options, arguments.precision)

        if not arguments.no_runs:
            for precision in arguments.precision:
                compare_runs(scratch, arguments.encoder, precision)


if __name__ == "__main__":
    main()
