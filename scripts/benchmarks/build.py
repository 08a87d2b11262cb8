"""Time the README's `cargo run` and `cargo install` from cold, beside those of an earlier commit.

Only what is committed is built. The crates are downloaded first, so the network does not count.
"""

import argparse
import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from support import timing
from support.common import ROOT

COMMANDS = {
    "cargo run": ["build", "-p", "explain"],
    "cargo install": ["install", "--path", "crates/explain", "--root", "installed"],
}


def cargo(folder: Path, arguments: list[str]) -> None:
    environment = {**os.environ, "CARGO_TARGET_DIR": str(folder / "target")}
    command = ["cargo", *arguments, "--quiet", "--locked"]
    subprocess.run(command, check=True, cwd=folder, env=environment)


def check_out(commit: str, folder: Path) -> Path:
    subprocess.run(["git", "clone", "--quiet", ROOT, folder], check=True)
    subprocess.run(["git", "checkout", "--quiet", "--detach", commit], check=True, cwd=folder)
    cargo(folder, ["fetch"])
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("earlier", help="the commit to compare with")
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave both builds")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        ours = check_out("HEAD", folder / "ours")
        earlier = check_out(arguments.earlier, folder / "earlier")

        for name, command in COMMANDS.items():
            our_seconds = timing.timed(partial(cargo, ours, command))()
            earlier_seconds = timing.timed(partial(cargo, earlier, command))()

            ratio = our_seconds / earlier_seconds
            times = f"{our_seconds:.0f} s against {earlier_seconds:.0f} s"
            print(f"{name}: {times}, or {ratio:.2f} of the time", flush=True)


if __name__ == "__main__":
    main()
