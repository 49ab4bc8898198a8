"""Gates and normalises a year of daily sensor windows before they reach a load forecast."""

import numpy as np

import axisfold as af

# [day, minute, sensor], with a dropout on day 10 and a spike on day 200.
windows = np.random.default_rng(0).normal(110_000, 5, (365, 1440, 12)).astype(np.float32)
windows[10, 300:360, 4] = np.nan
windows[200, 17, 0] = 9e9

complete = af.all_finite(windows, axis=(1, 2))
plausible = af.all_between(windows, 99_000, 121_000, axis=(1, 2))
print("days with gaps:", np.flatnonzero(~complete))
print("days out of range:", np.flatnonzero(complete & ~plausible))

usable = windows[plausible]
std, mean = af.std_mean(usable, axis=1, keepdims=True)
features = (usable - mean) / std
print(f"{len(features)} windows, with deviation {af.std(features):.3f}")

# A window with a gap still has statistics.
print(f"deviation on day 10: {af.nanstd(windows[10, :, 4]):.0f}")
