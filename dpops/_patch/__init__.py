"""The patch that routes calls of dpnp to dpops. dpnp is its specification."""
