"""Conventions that pandas and xarray share, and the engine does not have."""
