"""Pure JAX kernels."""
