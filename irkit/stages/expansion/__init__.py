"""Relevance feedback."""
