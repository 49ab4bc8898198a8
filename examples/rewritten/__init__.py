"""The analyses of ../usual with axisfold's own calls, on the same data and with the same results.

Run one from the folder above, as in `python -m rewritten.climate`.
"""
