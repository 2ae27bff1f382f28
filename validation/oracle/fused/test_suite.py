"""Planted bugs are wrong, and sound kernels are not. `scripts/manual fused` runs every pairing."""

from itertools import cycle

import pytest

import refnet
from validation.oracle.fused import own_operations

torch = pytest.importorskip("torch")

from validation.oracle.fused import first_batch, kernels, second_batch  # noqa: E402

DTYPES = ("float64", "float32", "float16", "bfloat16")
BUGS = first_batch.BUGS + second_batch.BUGS
TOO_SMALL_FOR_BFLOAT16 = [second_batch.DensityWithThreeDigits]


@pytest.mark.parametrize(
    ("bug", "dtype"),
    [
        *zip(BUGS, cycle(DTYPES[:2])),
        *((bug, "bfloat16") for bug in BUGS if bug not in TOO_SMALL_FOR_BFLOAT16),
    ],
)
def test_a_bug_is_wrong(bug, dtype):
    kernel = bug()
    assert refnet.check_op(kernel, kernel.name, kernel.args(dtype)).verdict == "wrong"


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("sound", kernels.SOUND)
def test_a_sound_kernel_is_accurate(sound, dtype):
    kernel = sound()
    for reference in (kernel.name, kernel.formula):
        refnet.check_op(kernel, reference, kernel.args(dtype)).assert_accurate()


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", own_operations.of_torch())
def test_pytorchs_own_operations(name, dtype):
    function, reference, kinds = own_operations.of_torch()[name]
    args = own_operations.arguments(kinds, torch.tensor)
    refnet.check_op(function, reference, args, dtype=dtype).assert_not_wrong()


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize("name", ["tanh gelu", "softmax", "standardize", "causal attention"])
def test_jaxs_own_operations(name, dtype):
    jax = pytest.importorskip("jax")
    pytest.importorskip("optax")
    function, reference, kinds = own_operations.of_jax()[name]
    args = own_operations.arguments(kinds, jax.numpy.asarray)
    refnet.check_op(function, reference, args, dtype=dtype).assert_not_wrong()
