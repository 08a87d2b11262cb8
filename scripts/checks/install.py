"""Install the program in both ways, outside the checkout, and run it from an empty folder.

It installs what is committed. The first build takes as long as any cold release build.
"""

import argparse
import json
import os
import subprocess
import tarfile
import tempfile
from pathlib import Path

from support.common import ROOT


def call(*command: object, cwd: Path) -> None:
    subprocess.run([str(part) for part in command], check=True, cwd=cwd)


def install(name: str, scratch: Path, *source: object) -> None:
    call("cargo", "install", *source, "--root", scratch / name, cwd=scratch)
    program, empty = scratch / name / "bin/explain", scratch / name / "empty"
    empty.mkdir()
    call(program, "--version", cwd=empty)
    call(program, "--config", "cifar10.toml", cwd=empty)
    accuracy = json.loads((empty / "runs/cifar10/metrics.json").read_text())["accuracy"]
    if accuracy < 0.85:
        raise SystemExit(f"the program from {name} is only {accuracy:.1%} accurate")


def unpack_crates(scratch: Path, target: Path) -> Path:
    """Package a clone, remove it, and point the packages at each other as a registry would."""
    with tempfile.TemporaryDirectory() as clone:
        call("git", "clone", "--quiet", ROOT, clone, cwd=scratch)
        call("cargo", "package", "--workspace", "--locked", "--no-verify", cwd=Path(clone))
    folders = {}
    for crate in (target / "package").glob("*.crate"):
        with tarfile.open(crate) as archive:
            archive.extractall(scratch, filter="data")
        folders[crate.stem.rsplit("-", 1)[0]] = scratch / crate.stem
    libraries = folders.keys() - {"explain", "explain-python"}
    patches = "".join(f"{name}.path = '{folders[name]}'\n" for name in libraries)
    with open(folders["explain"] / "Cargo.toml", "a") as manifest:
        manifest.write(f"\n[patch.crates-io]\n{patches}")
    # Moves only our own crates in the packaged lock file.
    call("cargo", "update", "--workspace", "--quiet", cwd=folders["explain"])
    return folders["explain"]


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        # The two installs share their dependencies' builds.
        target = Path(os.environ.setdefault("CARGO_TARGET_DIR", str(scratch / "target")))
        install("git", scratch, "--git", ROOT.as_uri(), "explain", "--locked")
        install("crates", scratch, "--path", unpack_crates(scratch, target), "--locked")
    print("Both installs work.")
