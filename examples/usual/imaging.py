"""Stacks exposures of a star field and measures its sky and sources, with SciPy and astropy."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from astropy.stats import sigma_clip, sigma_clipped_stats
from numpy.typing import NDArray
from scipy import ndimage


def make_data(height: int = 1024) -> NDArray[np.float32]:
    """Eleven frames of electrons: a sloping sky that brightens, stars, noise and cosmic rays."""
    rng = np.random.default_rng(0)
    shape = (height, height * 3 // 2)
    stars = np.where(rng.random(shape) < 0.0005, rng.lognormal(9, 1, shape), 0)
    scene = np.linspace(190, 210, shape[1]) + ndimage.gaussian_filter(stars, 2)
    frames = scene * rng.uniform(0.9, 1.1, (11, 1, 1))
    frames += rng.normal(0, np.sqrt(frames))
    frames[rng.random(frames.shape) < 0.0002] += 5000
    return np.asarray(frames, np.float32)


def analyse(frames: NDArray[np.float32]) -> Iterator[tuple[str, Any]]:
    levels = np.median(frames, axis=(1, 2), keepdims=True)
    yield "frame medians", levels
    scaled = frames * (levels[0] / levels)
    clipped = sigma_clip(scaled, sigma=5, maxiters=1, stdfunc="mad_std", axis=0)
    yield "clipped average", clipped.mean(axis=0).filled(np.nan)
    image = np.median(scaled, axis=0)
    yield "median stack", image

    mean, sky, noise = sigma_clipped_stats(image, sigma=3)
    yield "sky", [mean, sky, noise]
    boxes = image.reshape(len(image) // 64, 64, -1, 64)
    yield "sky in boxes", list(sigma_clipped_stats(boxes, sigma=3, axis=(1, 3)))

    exact = image.astype(np.float64)  # In float32, the difference of squares would lose the noise.
    local = ndimage.uniform_filter(exact, 25)
    yield "local mean", local
    yield "local deviation", np.sqrt(ndimage.uniform_filter(exact**2, 25) - local**2)
    smooth = ndimage.median_filter(image, 5)
    yield "median filter", smooth
    yield "peaks", (ndimage.maximum_filter(image, 9) == image) & (image > sky + 5 * noise)

    yield "histograms", np.array([np.histogram(each, 256, (0, 512))[0] for each in frames])
    yield "display limits", np.percentile(image, [0.5, 99.5])
    yield "thumbnail", image.reshape(len(image) // 4, 4, -1, 4).mean(axis=(1, 3))

    labels, count = ndimage.label(smooth > sky + 5 * noise)
    yield "labels", labels
    sources = np.arange(1, count + 1)
    yield "fluxes", ndimage.sum_labels(image, labels, sources)
    shapes = (ndimage.mean, ndimage.standard_deviation, ndimage.maximum)
    yield "source profiles", [measure(image, labels, sources) for measure in shapes]


if __name__ == "__main__":
    found = dict(analyse(make_data()))
    print(f"sky: {found['sky'][1]:.0f} electrons, sources: {len(found['fluxes'])}")
