"""Learn a kernel, and the priors of main effects beside it, from the marginal likelihood."""
