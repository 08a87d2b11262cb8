"""Bring a calibration's copy of the general vocabulary up to date with `concepts/general.txt`.

Only the new words are embedded. The means and the threshold stay as they are, so the evidence for
each of the other words does not change.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from calibrate import GENERAL_WORDS, pack_vocabulary
from support import common


def updated(tensors: dict[str, np.ndarray], encoder: str, scratch: Path) -> dict[str, np.ndarray]:
    """Return the calibration's tensors with today's general words."""
    stored_words = tensors["words"].tobytes().decode().splitlines()
    stored_rows = tensors["vocabulary"] * tensors["vocabulary_steps"][:, None]
    centred_by_word = dict(zip(stored_words, stored_rows, strict=True))

    words = common.read_list(GENERAL_WORDS)
    new_words = [word for word in words if word not in centred_by_word]
    if new_words:
        listed = scratch / "new.txt"
        listed.write_text("\n".join(new_words))
        texts = common.embed(scratch, "--encoder", encoder, "--precision=bf16", "--texts", listed)
        centred_by_word.update(zip(new_words, texts - tensors["text_mean"], strict=True))

    return tensors | pack_vocabulary(np.stack([centred_by_word[word] for word in words]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("encoder", help="a short name, a hub id or a folder")
    parser.add_argument(
        "calibration", type=Path, help="that encoder's .safetensors file to rewrite"
    )
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        tensors = updated(load_file(arguments.calibration), arguments.encoder, Path(scratch))

    save_file(tensors, arguments.calibration)


if __name__ == "__main__":
    main()
