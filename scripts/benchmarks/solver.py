"""Race IP-OMP against `spams.omp`, which follows the same rule, Gram matrix included.

Build first with `cargo build --workspace --bins --examples`.
"""

import argparse
import os
import subprocess
import tempfile
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
import scipy.sparse

from support import common, timing

# SPAMS ships an OpenBLAS of 2021, which gives a CPU that it does not know its SSE3 kernels.
FLAGS = Path("/proc/cpuinfo").read_text().split()
for flag, kernels in (("avx512bw", "SkylakeX"), ("avx2", "Haswell")):
    if flag in FLAGS:
        os.environ.setdefault("OPENBLAS_CORETYPE", kernels)
spams = import_module("spams")

CASES = [(128, 10), (824, 20), (4523, 10), (4523, 50)]
DIMENSIONS = 768
SIGNALS = 10_000


def embedding_like(rng: np.random.Generator, count: int, centre: np.ndarray) -> np.ndarray:
    """Unit rows with a shared direction and a falling spectrum, as real embeddings have."""
    spread = rng.normal(size=(count, DIMENSIONS)) / np.sqrt(np.arange(DIMENSIONS) + 10)
    return common.unit(common.unit(spread) + 1.5 * centre).astype(np.float32)


def code_arguments(
    scratch: Path, atoms: np.ndarray, signals: np.ndarray, sparsity: int
) -> list[str]:
    np.save(scratch / "atoms.npy", atoms)
    np.save(scratch / "signals.npy", signals)
    files = [f"--dictionary={scratch}/atoms.npy", f"--signals={scratch}/signals.npy"]
    return ["code", *files, f"--sparsity={sparsity}", f"--out={scratch}/codes.npz"]


def our_codes(
    scratch: Path, atoms: np.ndarray, signals: np.ndarray, sparsity: int
) -> scipy.sparse.csr_matrix:
    common.explain(*code_arguments(scratch, atoms, signals, sparsity))
    return scipy.sparse.load_npz(scratch / "codes.npz")


def equal_supports(a: scipy.sparse.csr_matrix, b: scipy.sparse.csr_matrix) -> float:
    return float(np.mean(((a != 0) != (b != 0)).getnnz(axis=1) == 0))


def run_case(
    scratch: Path, atoms: np.ndarray, signals: np.ndarray, sparsity: int, threads: int, rounds: int
) -> None:
    atoms.tofile(scratch / "atoms")
    signals.tofile(scratch / "signals")
    # Without `eps`, SPAMS stops at once on unit signals.
    peer = partial(spams.omp, signals.T, atoms.T, L=sparsity, eps=0.0, numThreads=threads)
    with timing.worker(
        "solver_timer", threads, scratch / "atoms", scratch / "signals", DIMENSIONS
    ) as ask:
        ours: timing.Timer = partial(ask, str(sparsity))
        timers = {"SPAMS": timing.timed(peer), "ours": ours}
        timing.race(
            f"Signals at {len(atoms)} atoms, sparsity {sparsity}", timers, len(signals), rounds
        )
    single = our_codes(scratch, atoms, signals, sparsity)
    double = our_codes(scratch, atoms.astype(np.float64), signals, sparsity)
    first = spams.omp(signals[:500].T, atoms.T, L=sparsity, eps=0.0).T.tocsr()
    print(f"  supports equal to f64's: {equal_supports(single, double):.2%}", end="")
    print(f"; to SPAMS's on the first 500: {equal_supports(single[:500], first):.2%}", flush=True)


def race_command(
    scratch: Path, files: list[Path], sparsity: int, threads: int, rounds: int
) -> None:
    """Our time includes starting, reading and writing, and SPAMS's does not."""
    atoms, *parts = map(np.load, files)
    signals = np.resize(np.concatenate(parts), (SIGNALS, atoms.shape[1]))
    call = [*code_arguments(scratch, atoms, signals, sparsity), f"--threads={threads}"]
    peer = partial(spams.omp, signals.T, atoms.T, L=sparsity, eps=0.0, numThreads=threads)
    timers = {"SPAMS": timing.timed(peer), "ours": timing.timed(partial(common.explain, *call))}
    timing.race(f"Signals at {len(atoms)} atoms, sparsity {sparsity}", timers, SIGNALS, rounds)


def peak_memory(scratch: Path, atoms: np.ndarray, signals: np.ndarray) -> None:
    process = subprocess.Popen(
        [common.BUILD / "explain", *code_arguments(scratch, atoms, signals, 10)]
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    print(f"{len(atoms)} atoms, {len(signals)} signals: at most {usage.ru_maxrss / 1e6:.2f} GB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--real", type=Path, nargs="+", help="race the command on ATOMS SIGNALS...")
    parser.add_argument("--sparsity", type=int, default=10, help="with --real")
    arguments = parser.parse_args()
    rng = np.random.default_rng(0)
    text_centre, image_centre = common.unit(rng.normal(size=(2, DIMENSIONS)))
    signals = embedding_like(rng, SIGNALS, image_centre)
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.real:
            settings = arguments.sparsity, arguments.threads, arguments.rounds
            return race_command(Path(scratch), arguments.real, *settings)
        for count, sparsity in CASES:
            atoms = embedding_like(rng, count, text_centre)
            run_case(Path(scratch), atoms, signals, sparsity, arguments.threads, arguments.rounds)
        peak_memory(Path(scratch), embedding_like(rng, 50_000, text_centre), signals[:500])


if __name__ == "__main__":
    main()
