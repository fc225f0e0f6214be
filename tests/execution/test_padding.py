import jax
import numpy as np

from jaxfront.core.posterior import Posterior, posterior_moments
from jaxfront.core.trend import Trend
from jaxfront.execution.padding import bucket, widened_features, widened_posteriors
from jaxfront.execution.tiling import run


def random_posterior(d, waves, products):
    rng = np.random.default_rng(d)
    matrices = [rng.normal(size=(d + 1, terms)) for terms in (waves, products, products)]
    return Posterior(
        kernel=1,
        lengthscale=rng.uniform(0.5, 2, d),
        variance=1.5,
        constant=0.3,
        centres=rng.random((5, d)),
        weights=rng.normal(size=5),
        root=np.tril(rng.random((5, 5))) / 100,
        trend=Trend(*matrices, amplitudes=rng.random(waves + products) / 4),
    )


def test_a_widened_posterior_predicts_the_same():
    posterior = random_posterior(3, 18, 10)
    x = np.random.default_rng(0).random((4, 3))
    wide = run(posterior_moments, widened_posteriors(posterior), widened_features(x), precision="float64")
    np.testing.assert_allclose(wide, run(posterior_moments, posterior, x, precision="float64"), rtol=1e-10)


def test_posteriors_of_up_to_eight_features_have_one_shape():
    narrow, wide = widened_posteriors([random_posterior(1, 0, 2), random_posterior(8, 48, 45)])
    assert jax.tree.map(np.shape, narrow) == jax.tree.map(np.shape, wide)


def test_buckets_are_few_and_close():
    sizes = np.arange(257, 5000)
    buckets = np.array([bucket(int(size)) for size in sizes])
    assert ((buckets >= sizes) & (buckets <= 1.125 * sizes)).all()
    assert len(set(buckets)) < 40
