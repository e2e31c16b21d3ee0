"""Synthetic tire data, the regressors fitted to it, and compiled prediction."""
