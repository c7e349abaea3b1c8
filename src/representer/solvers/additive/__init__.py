"""The additive model f = b + Σ gₜ, where each term gₜ is a table over one column or a few.

A term's Gaussian prior is a sum of *components*, such as a line, a smooth curve and steps. Each
component is a few features whose weights share one variance, so the whole is a mixed model. The
variances maximise the evidence (REML). The default, ANOVA models and the intervals all fit here.
"""
