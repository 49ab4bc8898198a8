"""What the code for NumPy, pandas and xarray shares. Those libraries are called the hosts."""
