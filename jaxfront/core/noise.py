"""The noise of a new measurement, at any setting. These functions take NumPy or JAX arrays."""

from typing import NamedTuple

from jaxfront.core.linalg import Field, namespace
from jaxfront.core.link import Link, to_latent, to_user, user_std
from jaxfront.core.posterior import Posterior


class Noise(NamedTuple):
    """A learned part, of variance `variance` · exp(μ(x)) in latent units, plus a stated part."""

    variance: Field  # ()
    stated: Field  # () a standard deviation in the user's units
    log_level: Posterior | None = None  # the process with mean μ, if the noise varies


def latent_noise_std(link: Link, mean: Field, learned: Field, stated: Field) -> Field:
    """The latent standard deviation where the latent value is `mean` and the `learned` variance holds.

    The `stated` part goes through the link by a secant over two standard deviations, away from the nearer limit.
    A tangent would be all but flat there, and make the noise all but infinite.
    """
    xp = namespace(mean)
    y = to_user(link, mean)
    inward = xp.where(abs(y - link.origin) < abs(link.end - y), 1, -1) * xp.sign(link.width)
    secant = abs(to_latent(link, y + 2 * stated * inward) - to_latent(link, y)) / 2
    plain = stated / xp.where(link.scale == 0, 1, abs(link.scale))
    return xp.sqrt(learned + xp.where(link.width == 0, plain, secant) ** 2)


def user_noise_std(link: Link, mean: Field, learned: Field, stated: Field) -> Field:
    """The same in the user's units."""
    return namespace(mean).hypot(user_std(link, mean, learned**0.5), stated)


def repeatability(noise_std: Field, tolerance: Field) -> Field:
    """Πⱼ τⱼ / √(τⱼ² + σⱼ²) (q,) for the noise σ (q, m) and the `tolerance` τ (m,): 1 without noise, 0 under much."""
    xp = namespace(noise_std)
    return xp.prod(1 / xp.sqrt(1 + (noise_std / xp.where(tolerance > 0, tolerance, 1)) ** 2), axis=1)
