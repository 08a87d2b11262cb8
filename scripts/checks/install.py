"""Install the program from Git and from packaged crates, and run each from an empty folder.

Only what is committed is installed. The first build takes as long as any cold release build.
"""

import argparse
import os
import subprocess
import tarfile
import tempfile
from pathlib import Path

from support.common import ROOT, read_metrics

# A working program is more accurate than this on the bundled CIFAR-10 sample.
MIN_ACCURACY = 0.85


def call(*command: object, cwd: Path) -> None:
    subprocess.run([str(part) for part in command], check=True, cwd=cwd)


def install_and_run(name: str, scratch: Path, *source: object) -> None:
    """Install from `source`, which are options of `cargo install`, and train on the sample."""
    call("cargo", "install", *source, "--root", scratch / name, cwd=scratch)
    program = scratch / name / "bin/explain"

    empty = scratch / name / "empty"
    empty.mkdir()
    call(program, "--version", cwd=empty)
    call(program, "--config", "cifar10.toml", cwd=empty)

    accuracy = read_metrics(empty / "runs/cifar10")["accuracy"]
    if accuracy < MIN_ACCURACY:
        raise SystemExit(f"the program from {name} is only {accuracy:.1%} accurate")


def package_crates(scratch: Path) -> None:
    """Package a clone and then remove it, so that no package can rely on a file outside itself."""
    with tempfile.TemporaryDirectory() as clone:
        call("git", "clone", "--quiet", ROOT, clone, cwd=scratch)
        call("cargo", "package", "--workspace", "--locked", "--no-verify", cwd=Path(clone))


def unpack_crates(scratch: Path, target: Path) -> dict[str, Path]:
    """Unpack the packaged crates, and return each one's folder by the crate's name."""
    folders = {}
    for package in (target / "package").glob("*.crate"):
        with tarfile.open(package) as archive:
            archive.extractall(scratch, filter="data")

        name, _version = package.stem.rsplit("-", 1)
        folders[name] = scratch / package.stem

    return folders


def link_crates(folders: dict[str, Path]) -> None:
    """Make the program's package use the unpacked libraries in place of a registry's."""
    libraries = folders.keys() - {"explain", "explain-python"}
    patches = "".join(f"{name}.path = '{folders[name]}'\n" for name in libraries)
    with open(folders["explain"] / "Cargo.toml", "a") as manifest:
        manifest.write(f"\n[patch.crates-io]\n{patches}")

    # This updates only our own crates in the packaged lock file.
    call("cargo", "update", "--workspace", "--quiet", cwd=folders["explain"])


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)

        # The two installs share their dependencies' builds.
        target = Path(os.environ.setdefault("CARGO_TARGET_DIR", str(scratch / "target")))
        install_and_run("git", scratch, "--git", ROOT.as_uri(), "explain", "--locked")

        package_crates(scratch)
        folders = unpack_crates(scratch, target)
        link_crates(folders)
        install_and_run("crates", scratch, "--path", folders["explain"], "--locked")

    print("Both installs work.")


if __name__ == "__main__":
    main()
