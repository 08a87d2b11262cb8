"""`SparseCoder` gives the codes that scikit-learn and the command give."""

from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from explain import SparseCoder
from harness import command
from planted import ATOMS, ROWS
from sklearn.linear_model import orthogonal_mp


def test_omp_equals_scikit_learns() -> None:
    codes = SparseCoder(ATOMS, sparsity=4, rule="omp").fit_transform(ROWS)
    expected = orthogonal_mp(ATOMS.T, ROWS.T, n_nonzero_coefs=4).T

    assert isinstance(codes, scipy.sparse.csr_matrix)
    np.testing.assert_allclose(codes.toarray(), expected, atol=1e-10)


def test_coder_equals_the_command(tmp_path: Path) -> None:
    np.save(tmp_path / "atoms.npy", ATOMS)
    np.save(tmp_path / "signals.npy", ROWS)
    inputs = ["--dictionary", tmp_path / "atoms.npy", "--signals", tmp_path / "signals.npy"]
    command("code", *inputs, "--sparsity", 5, "--out", tmp_path / "codes.npz")
    expected = scipy.sparse.load_npz(tmp_path / "codes.npz")

    # The order of the array in memory must not matter.
    codes = SparseCoder(ATOMS, sparsity=5).fit_transform(np.asfortranarray(ROWS))
    np.testing.assert_allclose(codes.toarray(), expected.toarray(), atol=1e-12)


@pytest.mark.parametrize(
    ("coder", "words"),
    [(SparseCoder(ATOMS, rule="best"), "ip-omp"), (SparseCoder(ATOMS[:, :5]), "dimensions")],
)
def test_wrong_setting_is_a_value_error_that_says_why(coder: SparseCoder, words: str) -> None:
    with pytest.raises(ValueError, match=words):
        coder.fit(ROWS)
