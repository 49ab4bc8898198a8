"""pandas' methods on the engine, for both the accessor `.af` and `accelerate`.

pandas makes its own GroupBy, Rolling and Resampler objects, and so checks their arguments and
labels their groups. The functions here take such an object, and do only the arithmetic.
"""
