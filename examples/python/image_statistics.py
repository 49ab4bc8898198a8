"""Per-channel statistics of an image set, streamed from a memory-mapped [N, H, W, C] .npy file.

With no argument, it writes a small set of random images first. The progress bar needs tqdm.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from tqdm import trange

import axisfold as af

BATCH = 32


def report(path: Path) -> None:
    images = np.load(path, mmap_mode="r")
    moments = af.Moments(axis=(0, 1, 2))
    for start in trange(0, len(images), BATCH, unit="batch"):
        moments.update(images[start : start + BATCH])
    print("mean:", moments.mean().round(1))
    print("std: ", moments.std().round(1))


if len(sys.argv) > 1:
    report(Path(sys.argv[1]))
else:
    with tempfile.TemporaryDirectory() as folder:
        sample = Path(folder) / "images.npy"
        np.save(sample, np.random.default_rng(0).integers(0, 256, (200, 224, 224, 3), np.uint8))
        report(sample)
