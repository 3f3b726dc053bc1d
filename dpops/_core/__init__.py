"""What plans are made of. Nothing here, or up to `_ops`, knows dpnp, dpctl or any memory."""
