"""The parts into which `explain.cluster` divides a dataset, and the files of the finished ones."""

from __future__ import annotations

import hashlib
import io
import json
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from . import _native


@dataclass(frozen=True)
class Job:
    """What a worker needs to embed one part."""

    # The pictures, as the JSON that the native encoder takes.
    pictures: str
    # The files that hold the pictures, and the size of each as the driver sees it.
    paths: list[str]
    sizes: list[int]
    # Whether to compute each picture's regions as well as its embedding.
    regions: bool

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    def name(self, encoder_identity: str) -> str:
        """Return a name that changes with the encoder, the pictures, or any of their files."""
        change_times = [os.stat(path).st_mtime_ns for path in self.paths if os.path.exists(path)]
        description = f"{encoder_identity}{self.to_json()}{change_times}"
        return hashlib.sha256(description.encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Part:
    """A job, and the file that holds its result once it is finished."""

    job: Job
    file: Path


@dataclass(frozen=True)
class EmbeddedPart:
    """The result of a job."""

    # An embedding for each picture, with a placeholder for each unreadable one.
    rows: NDArray[np.float32]
    # The row of each unreadable picture, and what is wrong with the picture.
    unreadable: list[tuple[int, str]]
    # A row of bytes for each readable picture. It is empty if regions were not asked for.
    regions: NDArray[np.uint8]

    @classmethod
    def compute(cls, job: Job, encoder: _native.Encoder) -> EmbeddedPart:
        """Embed the job's pictures in this process."""
        result = encoder.embed_part(job.pictures, job.regions)
        regions = np.array([np.frombuffer(row, np.uint8) for row in result["regions"]])
        return cls(result["rows"], result["unreadable"], regions)

    @classmethod
    def read(cls, file: Path) -> EmbeddedPart | None:
        """Read a finished part. Return `None` if its file is missing or fails its checksum."""
        try:
            with np.load(file) as archive:
                unreadable = json.loads(archive["unreadable"].item())
                return cls(archive["rows"], unreadable, archive["regions"])
        except Exception:
            # NumPy, zipfile and json each have their own errors for a damaged file.
            return None

    def to_bytes(self) -> bytes:
        """Return the content of the file that `read` takes."""
        file = io.BytesIO()
        np.savez(file, rows=self.rows, unreadable=json.dumps(self.unreadable), regions=self.regions)
        return file.getvalue()


def plan_parts(
    listing: _native.Listing, encoder: _native.Encoder, size: int, folder: Path
) -> list[Part]:
    """Divide the dataset into parts of at most `size` pictures, whose files will be in `folder`."""
    needs_regions = listing.needs_regions(encoder)
    identity = encoder.identity()

    parts = []
    for listed in listing.parts(size):
        paths = sorted({str(file) for file in listed["files"]})
        job = Job(listed["pictures"], paths, file_sizes(paths), needs_regions)
        parts.append(Part(job, folder / f"{job.name(identity)}.npz"))

    return parts


def file_sizes(paths: Sequence[str]) -> list[int]:
    """Return each file's size in bytes, or -1 if the file is missing."""
    return [os.path.getsize(path) if os.path.exists(path) else -1 for path in paths]


def write_atomically(file: Path, content: bytes) -> None:
    """Write `file` so that a crash leaves either all of it or none of it."""
    partial = file.with_suffix(".partial")

    with open(partial, "wb") as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())

    os.replace(partial, file)


def read_finished(part: Part) -> EmbeddedPart:
    """Read a part that should be finished by now."""
    embedded = EmbeddedPart.read(part.file)
    if embedded is None:
        raise OSError(f"{part.file} was lost or damaged; run the command again")
    return embedded


@dataclass(frozen=True)
class JoinedParts:
    """The results of all parts but for their regions, which may not fit in memory."""

    rows: NDArray[np.float32]
    unreadable: list[tuple[int, str]]
    # The length of one picture's regions in bytes. It is 0 if there are no regions.
    region_bytes: int


def join_embeddings(parts: Sequence[Part]) -> JoinedParts:
    """Join the parts' embeddings, and number the unreadable pictures within the whole dataset."""
    rows = []
    unreadable = []
    region_bytes = 0
    first_row = 0

    for part in parts:
        embedded = read_finished(part)
        rows.append(embedded.rows)
        unreadable += [(first_row + row, problem) for row, problem in embedded.unreadable]
        region_bytes = max(region_bytes, embedded.regions.shape[-1])
        first_row += len(embedded.rows)

    return JoinedParts(np.concatenate(rows), unreadable, region_bytes)


def join_regions(parts: Sequence[Part], joined: JoinedParts, file: Path) -> None:
    """Write a `.npy` file with a row of regions per picture, reading one part at a time."""
    width = joined.region_bytes
    header = {"descr": "|u1", "fortran_order": False, "shape": (len(joined.rows), width)}

    with open(file, "wb") as stream:
        np.lib.format.write_array_header_1_0(stream, header)

        for part in parts:
            embedded = read_finished(part)
            is_readable = np.ones(len(embedded.rows), bool)
            is_readable[[row for row, _ in embedded.unreadable]] = False

            # An unreadable picture keeps a row of zeros, so that the rows match the embeddings.
            table = np.zeros((len(embedded.rows), width), np.uint8)
            table[is_readable] = embedded.regions.reshape(-1, width)
            stream.write(table.tobytes())
