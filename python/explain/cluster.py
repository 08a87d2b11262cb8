"""Embed a dataset's pictures on a Ray cluster, into files that `explain run` takes."""

from __future__ import annotations

import argparse
import hashlib
import io
import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from . import Encoder, _native

__all__ = ["main"]


def _sizes(paths: list[str]) -> list[int]:
    return [os.path.getsize(path) if os.path.exists(path) else -1 for path in paths]


def _describe(pictures: str, files: list[Path], identity: str, regions: bool) -> dict[str, Any]:
    """A part's name changes with the encoder, with its pictures, and with any of their files."""
    paths = sorted({str(file) for file in files})
    times = [os.stat(path).st_mtime_ns for path in paths if os.path.exists(path)]
    job = json.dumps(
        {"pictures": pictures, "paths": paths, "sizes": _sizes(paths), "regions": regions}
    )
    return {"name": hashlib.sha256(f"{identity}{job}{times}".encode()).hexdigest()[:32], "job": job}


class _Worker:
    def __init__(self, settings: dict[str, Any], identity: str, threads: int) -> None:
        os.environ["RAYON_NUM_THREADS"] = str(threads)
        self.encoder, self.identity = Encoder(**settings, cache=False)._native, identity

    def __call__(self, part: dict[str, Any]) -> dict[str, Any]:
        job = json.loads(part["job"])
        # Otherwise a missing mount would pass for a folder of unreadable pictures.
        if self.encoder.identity() != self.identity or _sizes(job["paths"]) != job["sizes"]:
            raise OSError("a worker sees other pictures or weights; mount them at the same paths")
        rows, unreadable, regions = self.encoder.part(job["pictures"], job["regions"])
        table, file = np.array([np.frombuffer(row, np.uint8) for row in regions]), io.BytesIO()
        np.savez(file, rows=rows, unreadable=json.dumps(unreadable), regions=table)
        return {"name": part["name"], "file": file.getvalue()}


def _connect(address: str | None, cores: int | None) -> Any:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address is None:
        # Despite its name, this keeps Ray on loopback on Linux too.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        # Even with reporting off, Ray asks the clouds' metadata services where it runs. A proxy
        # with no host fails those requests before they connect.
        os.environ.update(http_proxy="http://", no_proxy="127.0.0.1,localhost")
    try:
        import ray
    except ImportError:
        sys.exit("error: this needs Ray; install the package with its extra, as ./python[ray]")
    local = {"address": "local", "num_cpus": cores, "include_dashboard": False}
    ray.init(**({"address": address} if address else local))
    return ray


def _embed(parts: list[dict[str, Any]], encoder: _native.Encoder, call: argparse.Namespace) -> None:
    ray = _connect(call.address, call.workers and call.workers * call.threads)
    workers = call.workers or max(1, int(ray.cluster_resources().get("CPU", 1)) // call.threads)
    finished = ray.data.from_items(parts, override_num_blocks=len(parts)).map(
        _Worker,
        fn_constructor_args=(json.loads(encoder.settings()), encoder.identity(), call.threads),
        compute=ray.data.ActorPoolStrategy(size=min(workers, len(parts))),
        num_cpus=call.threads,
    )
    for part in finished.iter_rows():
        with open(call.out / "parts" / f"{part['name']}.partial", "wb") as file:
            file.write(part["file"])
            file.flush()
            os.fsync(file.fileno())
        os.replace(file.name, call.out / "parts" / f"{part['name']}.npz")
    ray.shutdown()


def _read(path: Path) -> tuple[np.ndarray, list[tuple[int, str]], np.ndarray] | None:
    """A part that is absent, or fails its archive's checksum, is not finished."""
    try:
        with np.load(path) as part:
            return part["rows"], json.loads(part["unreadable"].item()), part["regions"]
    except Exception:
        return None


def _run(call: argparse.Namespace) -> Path:
    listing = _native.Listing(call.config or call.images, bool(call.config), call.set)
    listing.check_export(call.out)
    # The revision and the precision are settled here, so that all the workers agree.
    encoder = _native.Encoder(listing.encoder(), False)
    has_regions = listing.needs_regions(encoder)
    parts = [
        _describe(*part, encoder.identity(), has_regions) for part in listing.parts(call.part_size)
    ]
    paths = [call.out / "parts" / f"{part['name']}.npz" for part in parts]
    (call.out / "parts").mkdir(parents=True, exist_ok=True)
    missing = [part for part, path in zip(parts, paths, strict=True) if _read(path) is None]
    print(f"{len(missing)} of {len(parts)} parts to embed", file=sys.stderr)
    if missing:
        _embed(missing, encoder, call)
    rows, unreadable, region_bytes = [], [], 0
    for number, path in enumerate(paths):
        if (part := _read(path)) is None:
            raise OSError(f"{path} was lost or damaged; run the command again")
        rows.append(part[0])
        unreadable += [(number * call.part_size + row, problem) for row, problem in part[1]]
        region_bytes = max(region_bytes, part[2].shape[-1])
    whole = np.concatenate(rows)
    rows.clear()
    with tempfile.TemporaryDirectory(dir=call.out / "parts") as scratch:
        regions = Path(scratch) / "regions.npy" if region_bytes else None
        if regions:
            _join_regions(paths, (len(whole), region_bytes), regions)
        return listing.export(encoder, whole, regions, unreadable, call.out)


def _join_regions(parts: list[Path], shape: tuple[int, int], out: Path) -> None:
    """One part at a time, since all the regions may not fit in memory."""
    with open(out, "wb") as file:
        header = {"descr": "|u1", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        for path in parts:
            with np.load(path) as part:
                table = np.zeros((len(part["rows"]), shape[1]), np.uint8)
                lost = [row for row, _ in json.loads(part["unreadable"].item())]
                table[np.delete(np.arange(len(table)), lost)] = part["regions"].reshape(
                    -1, shape[1]
                )
            file.write(table.tobytes())


def _count(text: str) -> int:
    if not text.isdigit() or int(text) < 1:
        raise argparse.ArgumentTypeError("give a whole number of at least 1")
    return int(text)


def main() -> None:
    """The command `python -m explain.cluster`."""
    parser = argparse.ArgumentParser(prog="python -m explain.cluster", description=__doc__)
    data = parser.add_mutually_exclusive_group(required=True)
    data.add_argument("--config", type=Path, help="a config, as for explain run")
    data.add_argument("--images", type=Path, help="a folder per class, or a CSV file")
    add = parser.add_argument
    add("--out", type=Path, required=True, help="the folder to write")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="change a config key")
    add("--address", help="a cluster's address, or auto (default: this computer alone)")
    add("--workers", type=_count, help="actors (default: as many as the cores allow)")
    add("--threads", type=_count, default=1, help="cores per actor (default: 1)")
    add("--part-size", type=_count, default=256, help="pictures per part (default: 256)")
    try:
        print(f"Now run: explain --config {_run(parser.parse_args())}")
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
