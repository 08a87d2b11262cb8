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

# Each benchmark, and its arguments, in which a name in braces is one of this command's options.
RUNS = [
    ["encoder"],
    ["solver"],
    ["fidelity", "{photographs}"],
    ["seen", "{sets}"],
    ["audit", "{sets}"],
    ["methods", "{arrays}"],
    ["contents", "{photographs}"],
    ["stability"],
    ["trust", "--embeddings", "{embeddings}", "{concepts}", "--sets", "{sets}/waste"],
    ["scale", "--only", "tenth"],
    ["waits", "audits", "{cifar10}"],
    ["service", "{model}", "{photographs}"],
    ["inspector"],
]
DATA = {
    "photographs": "Imagenette's val folder",
    "sets": "the sets that `bench.py seen --help` describes",
    "arrays": "a config of ready embeddings, as `bench.py methods --help` describes",
    "embeddings": "a folder of ready embeddings",
    "concepts": "the concept list of those embeddings",
    "cifar10": "the folder of all of CIFAR-10",
    "model": "a model to serve",
}


def run(name: str, *arguments: str) -> bool:
    print(f"\n== {' '.join([name, *arguments])}", flush=True)
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parent)}
    command = [sys.executable, "-m", f"benchmarks.{name}", *arguments]
    return subprocess.run(command, env=environment).returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for option, about in DATA.items():
        parser.add_argument(f"--{option}", help=about, default=argparse.SUPPRESS)
    parser.add_argument("name", nargs="?", choices=[name for name, *_ in RUNS])
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="those of the one benchmark")
    given = parser.parse_args()
    print(f"CPU: {get_cpu_info()['brand_raw']}, {os.cpu_count()} cores", flush=True)
    if given.name:
        sys.exit(not run(given.name, *given.arguments))
    failed = []
    for words in RUNS:
        try:
            command = [word.format_map(vars(given)) for word in words]
        except KeyError as option:
            print(f"\n== {words[0]} is left out, for want of --{option.args[0]}", flush=True)
        else:
            failed += [] if run(*command) else [words[0]]
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
