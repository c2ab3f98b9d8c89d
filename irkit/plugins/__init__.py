"""The user's own code: plain NumPy functions as models and stages."""
