import math
import pickle

import numpy as np
import pytest

from refnet.data.targets import FAMILIES, example_target, noisy_sample, random_target

X = np.linspace(-3, 3, 601)


def written_out(coefficients):
    return sum(a * X**k / math.factorial(k) for k, a in enumerate(coefficients))


@pytest.mark.parametrize("family", FAMILIES)
def test_families_follow_their_equations(family):
    target = random_target(family, 3)
    a, b, c = map(written_out, (target.a, target.b, target.c))
    extra = {"polynomial": 0, "discontinuous": (np.sin(c) > 0) * b, "non-differentiable": abs(b)}
    assert len(target.a) == 8
    np.testing.assert_allclose(target(X), a + extra[family], atol=1e-13)


def test_a_seed_fixes_the_target_and_it_survives_pickling():
    target = pickle.loads(pickle.dumps(random_target("discontinuous", 5)))
    np.testing.assert_array_equal(target(X), random_target("discontinuous", 5)(X))
    assert not np.allclose(target(X), random_target("discontinuous", 6)(X))


def test_sample_has_standard_normal_inputs_and_independent_noise_of_the_given_variance():
    x, y = noisy_sample(np.sin, 100_000, seed=0)
    covariance = np.cov(x, y - np.sin(x))
    np.testing.assert_allclose(np.diag(covariance), [1, 0.04], rtol=0.02)
    assert abs(covariance[0, 1]) < 0.003


def test_example_target_at_a_crest():
    assert example_target(2 / 13) == pytest.approx(math.exp(2.59 * 2 / 13))


def test_bad_arguments_name_the_cause():
    with pytest.raises(ValueError, match="unknown target family"):
        random_target("smooth", 0)
    with pytest.raises(ValueError, match="noise_variance"):
        noisy_sample(np.sin, 5, 0, noise_variance=-1)
