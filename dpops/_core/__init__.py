"""What plans are made of. No layer from here up to `_ops` imports dpnp or dpctl."""
