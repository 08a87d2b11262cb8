"""Embed a dataset's pictures on a Ray cluster, into files that `explain run` takes.

The process that you start divides the pictures into parts, and Ray hands those to workers. Each
finished part is saved at once, so a second run embeds only the parts that are missing or changed.
"""

from __future__ import annotations

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from . import _native
from ._parts import (
    EmbeddedPart,
    Job,
    Part,
    file_sizes,
    join_embeddings,
    join_regions,
    plan_parts,
    write_atomically,
)

__all__ = ["main"]


def main() -> None:
    """Run the command `python -m explain.cluster`."""
    options = _parse_arguments()

    try:
        config = _embed_dataset(options)
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")

    print(f"Now run: explain --config {config}")


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m explain.cluster", description=__doc__)

    data = parser.add_mutually_exclusive_group(required=True)
    data.add_argument("--config", type=Path, help="a config, as for explain run")
    data.add_argument("--images", type=Path, help="a folder per class, or a CSV file")

    parser.add_argument("--out", type=Path, required=True, help="the folder to write")
    parser.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help="change a config key"
    )
    parser.add_argument(
        "--address", help="a cluster's address, or auto (default: this computer alone)"
    )
    parser.add_argument(
        "--workers", type=_count, help="worker processes (default: as many as the cores allow)"
    )
    parser.add_argument("--threads", type=_count, default=1, help="cores per worker (default: 1)")
    parser.add_argument(
        "--gpus",
        type=_count,
        help="GPUs per worker (default: 1 if this computer's encoder uses a GPU, or else none)",
    )
    parser.add_argument(
        "--part-size", type=_count, default=256, help="pictures per part (default: 256)"
    )
    return parser.parse_args()


def _count(text: str) -> int:
    """Parse an argument that must be a positive whole number."""
    if not text.isdigit() or int(text) < 1:
        raise argparse.ArgumentTypeError("give a whole number of at least 1")
    return int(text)


def _embed_dataset(options: argparse.Namespace) -> Path:
    """Embed what is not embedded yet, export the dataset, and return the path of its config."""
    is_config = options.config is not None

    # GPUs run only the candle backend, which this process must expect even if it has no GPU itself.
    overrides = [*options.set, "encoder.backend=candle"] if options.gpus else options.set
    listing = _native.Listing(options.config or options.images, is_config, overrides)
    listing.check_export(options.out)

    # Opening the encoder settles its revision and its precision, so that all workers use the same.
    encoder = _native.Encoder(listing.encoder_settings(), cache=False)

    parts_folder = options.out / "parts"
    parts = plan_parts(listing, encoder, options.part_size, parts_folder)
    parts_folder.mkdir(parents=True, exist_ok=True)

    missing = [part for part in parts if EmbeddedPart.read(part.file) is None]
    print(f"{len(missing)} of {len(parts)} parts to embed", file=sys.stderr)
    if missing:
        _embed_parts(missing, encoder, options)

    joined = join_embeddings(parts)
    with tempfile.TemporaryDirectory(dir=parts_folder) as scratch:
        regions = None
        if joined.region_bytes > 0:
            regions = Path(scratch) / "regions.npy"
            join_regions(parts, joined, regions)

        return listing.export(encoder, joined.rows, regions, joined.unreadable, options.out)


def _embed_parts(
    parts: Sequence[Part], encoder: _native.Encoder, options: argparse.Namespace
) -> None:
    """Have Ray's workers embed `parts`, and save each result as it arrives."""
    local_cores = options.workers * options.threads if options.workers else None
    ray = _start_ray(options.address, local_cores)

    resources = ray.cluster_resources()
    gpu_count = int(resources.get("GPU", 0))
    gpus_per_worker = _gpus_per_worker(options.gpus, encoder.uses_gpu(), gpu_count)

    worker_count = options.workers or max(1, int(resources.get("CPU", 1)) // options.threads)
    if gpus_per_worker:
        worker_count = min(worker_count, gpu_count // gpus_per_worker)

    tasks = [{"file": str(part.file), "job": part.job.to_json()} for part in parts]
    results = ray.data.from_items(tasks, override_num_blocks=len(tasks)).map(
        _Worker,
        fn_constructor_args=(encoder.settings(), encoder.identity(), options.threads),
        compute=ray.data.ActorPoolStrategy(size=min(worker_count, len(tasks))),
        num_cpus=options.threads,
        num_gpus=gpus_per_worker,
    )

    for result in results.iter_rows():
        write_atomically(Path(result["file"]), result["content"])
    ray.shutdown()


def _gpus_per_worker(asked: int | None, encoder_uses_gpu: bool, gpu_count: int) -> int:
    """Decide how many of the cluster's `gpu_count` GPUs each worker asks Ray for.

    Ray hides the GPUs from a worker that asks for none, and waits forever for one that is missing.
    """
    if asked is None:
        # Ray neither counts nor hides Apple's GPUs, so a worker uses those without asking.
        return 1 if encoder_uses_gpu and gpu_count > 0 else 0

    if asked > gpu_count:
        raise ValueError(f"--gpus is {asked}, but the cluster has {gpu_count}; ask for fewer")
    return asked


def _start_ray(address: str | None, local_cores: int | None) -> Any:
    """Connect to the cluster at `address`, or start Ray on this computer, and return its module."""
    # Ray reads these variables when it is imported.
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address is None:
        # Despite its name, this keeps Ray on the loopback interface on Linux too.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        # Even with reporting off, Ray asks the clouds' metadata services where it runs. A proxy
        # with no host makes those requests fail before they connect.
        os.environ.update(http_proxy="http://", no_proxy="127.0.0.1,localhost")

    try:
        import ray
    except ImportError:
        sys.exit("error: this needs Ray; install the package with its extra, as ./python[ray]")

    if address:
        ray.init(address=address)
    else:
        ray.init(address="local", num_cpus=local_cores, include_dashboard=False)
    return ray


class _Worker:
    """Embeds parts in a process of Ray's. It loads the encoder once, and is called per part."""

    def __init__(self, encoder_settings: str, encoder_identity: str, threads: int) -> None:
        os.environ["RAYON_NUM_THREADS"] = str(threads)
        self.encoder = _native.Encoder(encoder_settings, cache=False)
        self.expected_identity = encoder_identity

    def __call__(self, task: dict[str, Any]) -> dict[str, Any]:
        job = Job(**json.loads(task["job"]))

        # Without this check, a missing mount would pass for a folder of unreadable pictures.
        has_same_encoder = self.encoder.identity() == self.expected_identity
        has_same_files = file_sizes(job.paths) == job.sizes
        if not (has_same_encoder and has_same_files):
            raise OSError(
                "a worker sees other pictures or weights, or computes in another way; mount the "
                "files at the same paths, and install the same build on every node"
            )

        embedded = EmbeddedPart.compute(job, self.encoder)
        return {"file": task["file"], "content": embedded.to_bytes()}


if __name__ == "__main__":
    main()
