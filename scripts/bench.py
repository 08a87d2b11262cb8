"""Run the benchmarks behind the docs' figures, and name the CPU that gave them.

With no NAME it runs them all, which takes hours, and lists those that lack their data.
Build first with `cargo build --workspace --bins --examples`.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from cpuinfo import get_cpu_info

# Each entry is a benchmark and its arguments. A name in braces stands for an option's value.
BENCHMARKS = [
    ["encoder"],
    ["solver"],
    ["fidelity", "{photographs}"],
    ["seen", "{sets}"],
    ["audit", "{sets}"],
    ["origins", "{sets}"],
    ["methods", "{arrays}"],
    ["questions", "{signs}"],
    ["contents", "{photographs}"],
    ["formats"],
    ["labelling", "{sets}/waste", "{sets}/steel"],
    ["stability"],
    ["promises", "{embeddings}", "{concepts}"],
    ["trust", "--sets", "{sets}/waste"],
    ["scale", "--only", "tenth"],
    ["waits", "first_run", "{sets}/steel"],
    ["waits", "large_photographs", "{photographs}"],
    ["waits", "audits", "{cifar10}"],
    ["service", "{model}", "{photographs}"],
    ["inspector"],
    ["interfaces", "{program}"],
    ["build", "{commit}"],
]

# These options say where the benchmarks' data are.
DATA_OPTIONS = {
    "photographs": "Imagenette's val folder",
    "sets": "the sets that `bench.py seen --help` describes",
    "arrays": "a config of ready embeddings, as `bench.py methods --help` describes",
    "embeddings": "CIFAR-10's embeddings, as `bench.py promises --help` describes",
    "concepts": "the concept list of those embeddings",
    "signs": "a table of pictures and their signs, as `bench.py questions --help` describes",
    "cifar10": "the folder of all of CIFAR-10",
    "model": "a model to serve",
    "program": "an earlier build of the program, to compare with",
    "commit": "an earlier commit, whose build time to compare with",
}


def run(name: str, *arguments: str) -> bool:
    """Run one benchmark in a process of its own, and say whether it succeeded."""
    print(f"\n== {' '.join([name, *arguments])}", flush=True)

    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parent)}
    command = [sys.executable, "-m", f"benchmarks.{name}", *arguments]
    return subprocess.run(command, env=environment).returncode == 0


def run_all(options: dict[str, object]) -> list[str]:
    """Run every benchmark whose data the options supply, and return the names of any that fail."""
    failed = []
    for name, *templates in BENCHMARKS:
        try:
            arguments = [template.format_map(options) for template in templates]
        except KeyError as missing:
            print(f"\n== {name} is left out, for want of --{missing.args[0]}", flush=True)
            continue

        if not run(name, *arguments):
            failed.append(name)

    return failed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for option, description in DATA_OPTIONS.items():
        parser.add_argument(f"--{option}", help=description, default=argparse.SUPPRESS)
    parser.add_argument("name", nargs="?", choices=[name for name, *_ in BENCHMARKS])
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="the named benchmark's own")
    options = parser.parse_args()

    print(f"CPU: {get_cpu_info()['brand_raw']}, {os.cpu_count()} cores", flush=True)

    if options.name:
        succeeded = run(options.name, *options.arguments)
        sys.exit(0 if succeeded else 1)

    if failed := run_all(vars(options)):
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
