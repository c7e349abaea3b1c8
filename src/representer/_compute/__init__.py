"""Compiled loops, the one thread pool that runs them, and dense algebra on that pool."""
