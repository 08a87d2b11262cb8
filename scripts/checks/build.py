"""Fail if the build has grown, or if the release profile optimises less than the development one.

A timed test would be unreliable, so this counts what the first build compiles instead. If a count
must rise, make up for it elsewhere, and show that with `scripts/bench.py build`.
"""

import subprocess
import sys
import tomllib

from support.common import ROOT

# These are the counts at which a cold build was last measured, with a little room.
MAX_PACKAGES = 370
MAX_OPTIMISED_PACKAGES = 49


def optimisation_levels(profile: str) -> dict[str, int]:
    """Return the level of each package that the profile optimises."""
    manifest = tomllib.loads((ROOT / "Cargo.toml").read_text())
    packages = manifest["profile"][profile]["package"]
    return {name: keys["opt-level"] for name, keys in packages.items() if "opt-level" in keys}


def built_packages() -> set[tuple[str, str]]:
    """Return the name and version of each package that `cargo run -p explain` builds on Linux."""
    command = ["cargo", "tree", "--locked", "-p", "explain", "-e", "normal,build"]
    command += ["--prefix", "none", "--target", "x86_64-unknown-linux-gnu"]
    tree = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, cwd=ROOT).stdout

    lines = [line.split() for line in tree.splitlines()]
    return {(words[0], words[1]) for words in lines}


def main() -> None:
    development = optimisation_levels("dev")
    release = optimisation_levels("release")
    package_count = len(built_packages())

    problems = [
        f"{name} is optimised less in [profile.release.package] than in [profile.dev.package]"
        for name, level in development.items()
        if release.get(name, 0) < level
    ]
    if package_count > MAX_PACKAGES:
        problems.append(f"the program builds {package_count} packages, of {MAX_PACKAGES} allowed")
    if len(development) > MAX_OPTIMISED_PACKAGES:
        problems.append(
            f"{len(development)} packages are optimised, of {MAX_OPTIMISED_PACKAGES} allowed"
        )

    if problems:
        sys.exit("\n".join(problems))


if __name__ == "__main__":
    main()
