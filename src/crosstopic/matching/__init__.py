"""Cluster matching as users meet it. `pipeline.py` has its stages in order."""
