"""xarray's statistics with axisfold's arithmetic, for the accessor `.af` and for `accelerate`.

Importing this package changes nothing in xarray: `axisfold.xarray` adds the accessor.
"""
