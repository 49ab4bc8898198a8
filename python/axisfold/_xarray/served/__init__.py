"""The accessor's parts as `accelerate` needs them: each gives xarray's own result, or raises.

That result depends on whether xarray has flox, numbagg and Bottleneck, and is set to use them.
"""
