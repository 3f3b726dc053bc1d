"""Shape rules and the choice of kernels, over a View and a Stream. No dpnp or dpctl here."""
