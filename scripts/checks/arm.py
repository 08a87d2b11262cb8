"""Cross-compile the kernels' tests for Arm, and run them under emulation on three kinds of CPU.

It needs Debian's `qemu-user`, `gcc-aarch64-linux-gnu` and `libc6-dev-arm64-cross`, and a Rust with
the target `aarch64-unknown-linux-gnu`. Arguments replace `-p encoder-kernels` in `cargo test`.
"""

import os
import subprocess
import sys

from support.common import ROOT

TARGET = "aarch64-unknown-linux-gnu"

# Each of QEMU's CPUs comes with the fastest instruction set that the kernels must find on it.
CPUS = {"cortex-a72": "Portable", "neoverse-n1": "NeonDotprod", "max": "NeonI8mm"}


def main() -> None:
    selection = sys.argv[1:] or ["-p", "encoder-kernels", "--tests"]
    command = ["cargo", "test", "--quiet", "--locked", "--target", TARGET, *selection]
    prefix = f"CARGO_TARGET_{TARGET.upper().replace('-', '_')}"

    for cpu, instruction_set in CPUS.items():
        print(f"{cpu}, with {instruction_set}:", flush=True)
        environment = {
            **os.environ,
            f"{prefix}_LINKER": "aarch64-linux-gnu-gcc",
            f"{prefix}_RUNNER": f"qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu {cpu}",
            "EXPECTED_ISA": instruction_set,
        }
        subprocess.run(command, check=True, cwd=ROOT, env=environment)


if __name__ == "__main__":
    main()
