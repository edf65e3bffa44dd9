"""Distances, set kernels, solvers and density ratios."""
