"""The files that a model is written to."""
