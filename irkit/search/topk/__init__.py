"""Exact top k for trees that are a weighted sum of leaves."""
