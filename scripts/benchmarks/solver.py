"""Race IP-OMP against `spams.omp`, which selects atoms by the same rule.

Both times include computing the Gram matrix.
Build first with `cargo build --workspace --bins --examples`.
"""

import argparse
import os
import subprocess
import tempfile
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np
from scipy.sparse import csc_matrix, csr_matrix, load_npz

from support import common, timing

# Each case is a number of atoms and a sparsity.
CASES = [(128, 10), (824, 20), (4523, 10), (4523, 50)]
DIMENSIONS = 768
SIGNALS = 10_000


def import_spams() -> ModuleType:
    """Import SPAMS with the fastest kernels for this CPU.

    SPAMS ships an OpenBLAS of 2021, which falls back to slow SSE3 kernels on a newer CPU unless a
    variable names others before it is loaded.
    """
    cpu_flags = Path("/proc/cpuinfo").read_text().split()
    if "avx512bw" in cpu_flags:
        os.environ.setdefault("OPENBLAS_CORETYPE", "SkylakeX")
    elif "avx2" in cpu_flags:
        os.environ.setdefault("OPENBLAS_CORETYPE", "Haswell")

    return import_module("spams")


spams = import_spams()


@dataclass(frozen=True)
class Problem:
    """Signals to code, each with at most `sparsity` of the atoms. Both arrays hold rows."""

    atoms: np.ndarray
    signals: np.ndarray
    sparsity: int

    def title(self) -> str:
        return f"Signals at {len(self.atoms)} atoms, sparsity {self.sparsity}"

    def write_command(self, scratch: Path) -> list[str]:
        """Write the arrays, and return the arguments with which `explain` codes them."""
        np.save(scratch / "atoms.npy", self.atoms)
        np.save(scratch / "signals.npy", self.signals)

        files = [f"--dictionary={scratch}/atoms.npy", f"--signals={scratch}/signals.npy"]
        return ["code", *files, f"--sparsity={self.sparsity}", f"--out={scratch}/codes.npz"]

    def our_codes(self, scratch: Path) -> csr_matrix:
        common.explain(*self.write_command(scratch))
        return load_npz(scratch / "codes.npz")

    def spams_codes(self, **options: int) -> csc_matrix:
        """Solve with SPAMS, which takes and returns a column for each signal."""
        # Without `eps`, SPAMS stops at once on unit signals.
        return spams.omp(self.signals.T, self.atoms.T, L=self.sparsity, eps=0.0, **options)


def embedding_like(rng: np.random.Generator, count: int, centre: np.ndarray) -> np.ndarray:
    """Draw unit rows with a shared direction and a falling spectrum, as real embeddings have."""
    spread = rng.normal(size=(count, DIMENSIONS)) / np.sqrt(np.arange(DIMENSIONS) + 10)
    return common.unit(common.unit(spread) + 1.5 * centre).astype(np.float32)


def share_of_equal_supports(first: csr_matrix, second: csr_matrix) -> float:
    """Return the share of the signals for which both codes use the same atoms."""
    differences = (first != 0) != (second != 0)
    return float(np.mean(differences.getnnz(axis=1) == 0))


def race_library(scratch: Path, problem: Problem, threads: int, rounds: int) -> None:
    """Race the two solvers on arrays that are already in memory."""
    problem.atoms.tofile(scratch / "atoms")
    problem.signals.tofile(scratch / "signals")

    arguments = (scratch / "atoms", scratch / "signals", DIMENSIONS)
    with timing.worker("solver_timer", threads, *arguments) as ask:
        timers: dict[str, timing.Timer] = {
            "SPAMS": timing.timed(partial(problem.spams_codes, numThreads=threads)),
            "ours": partial(ask, str(problem.sparsity)),
        }
        timing.race(problem.title(), timers, len(problem.signals), rounds)


def compare_supports(scratch: Path, problem: Problem) -> None:
    """Print how often our f32 solver picks the same atoms as it does in f64, and as SPAMS."""
    single = problem.our_codes(scratch)
    double = replace(problem, atoms=problem.atoms.astype(np.float64)).our_codes(scratch)
    peer = replace(problem, signals=problem.signals[:500]).spams_codes().T.tocsr()

    print(
        f"  supports equal to f64's: {share_of_equal_supports(single, double):.2%}; "
        f"to SPAMS's on the first 500: {share_of_equal_supports(single[:500], peer):.2%}",
        flush=True,
    )


def read_problem(files: list[Path], sparsity: int) -> Problem:
    """Read atoms from the first file and signals from the rest, repeated or cut to `SIGNALS`."""
    atoms = np.load(files[0])
    signals = np.concatenate([np.load(file) for file in files[1:]])
    return Problem(atoms, np.resize(signals, (SIGNALS, atoms.shape[1])), sparsity)


def race_command(scratch: Path, problem: Problem, threads: int, rounds: int) -> None:
    """Race `explain code`. Only our time includes starting, reading and writing."""
    arguments = [*problem.write_command(scratch), f"--threads={threads}"]
    timers = {
        "SPAMS": timing.timed(partial(problem.spams_codes, numThreads=threads)),
        "ours": timing.timed(partial(common.explain, *arguments)),
    }
    timing.race(problem.title(), timers, len(problem.signals), rounds)


def print_peak_memory(scratch: Path, problem: Problem) -> None:
    process = subprocess.Popen([common.BUILD / "explain", *problem.write_command(scratch)])
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0

    size = f"{len(problem.atoms)} atoms, {len(problem.signals)} signals"
    print(f"{size}: at most {usage.ru_maxrss / 1e6:.2f} GB")


def run_synthetic_cases(scratch: Path, threads: int, rounds: int) -> None:
    """Race each of `CASES`, and then measure the memory that a very large dictionary takes."""
    rng = np.random.default_rng(0)
    text_centre, image_centre = common.unit(rng.normal(size=(2, DIMENSIONS)))
    signals = embedding_like(rng, SIGNALS, image_centre)

    for atom_count, sparsity in CASES:
        problem = Problem(embedding_like(rng, atom_count, text_centre), signals, sparsity)
        race_library(scratch, problem, threads, rounds)
        compare_supports(scratch, problem)

    many_atoms = embedding_like(rng, 50_000, text_centre)
    print_peak_memory(scratch, Problem(many_atoms, signals[:500], sparsity=10))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--real", type=Path, nargs="+", help="race the command on ATOMS SIGNALS...")
    parser.add_argument("--sparsity", type=int, default=10, help="the sparsity for --real")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        if arguments.real:
            problem = read_problem(arguments.real, arguments.sparsity)
            race_command(Path(scratch), problem, arguments.threads, arguments.rounds)
        else:
            run_synthetic_cases(Path(scratch), arguments.threads, arguments.rounds)


if __name__ == "__main__":
    main()
