"""Runs the calls that the engine cannot take as they are.

A `Call` matches its inputs with each other. A `Recipe` says what to compute of a block, and how the
engine lets the call be cut. `blocks` follows it at once, and `dask` makes a graph of it.
"""
