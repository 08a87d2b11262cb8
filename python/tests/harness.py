"""The built command, and the tiny encoder that lets the tests run without a network."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug/explain"

# This encoder has random weights. It tells colours apart, but words mean nothing to it.
TINY_ENCODER = ROOT / "crates/clip-embed/tests/golden/siglip"
# With this calibration, the seen method is the default for the tiny encoder, as it is for SigLIP 2.
TINY_CALIBRATION = ROOT / "crates/explain/tests/frozen/v2/calibration.safetensors"

CONCEPTS_FILE = ROOT / "concepts/cifar10.txt"
TINY_OPTIONS = [
    *("--set", f"encoder.model={TINY_ENCODER}"),
    *("--set", f"concepts.file={CONCEPTS_FILE}"),
]
SEEN_OPTIONS = [*TINY_OPTIONS, "--set", f"seen.calibration={TINY_CALIBRATION}"]


def command(*arguments: object) -> str:
    """Run the program that `cargo build` made, and return what it printed."""
    call = [str(part) for part in (PROGRAM, *arguments)]
    finished = subprocess.run(call, capture_output=True, text=True)

    assert finished.returncode == 0, f"{' '.join(call)}\n{finished.stderr}"
    return finished.stdout


def json_lines(text: str) -> list[Any]:
    """Parse a text that has one JSON value per line."""
    return [json.loads(line) for line in text.splitlines()]


def predict(model: Path, *pictures: Path) -> list[dict[str, Any]]:
    """Return the explanations that `explain predict` gives."""
    return json_lines(command("predict", "--json", "--model", model, *pictures))
