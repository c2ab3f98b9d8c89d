"""Simulated users and the traffic that they make. Nothing here is visible to a learner but the log."""
