"""Stacks exposures of a star field, and measures its sky and sources, with axisfold's functions."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

import axisfold as af


def filtered(statistic: Callable[..., Any], image: NDArray[np.float32], size: int) -> Any:
    """The statistic of the square around each pixel. The image is mirrored at its edges."""
    padded = np.pad(image, size // 2, "symmetric")
    return statistic(padded, axis=(0, 1), over=af.Window((size, size)))[size - 1 :, size - 1 :]


def analyse(frames: NDArray[np.float32]) -> Iterator[tuple[str, Any]]:
    levels = af.median(frames, axis=(1, 2), keepdims=True)
    yield "frame medians", levels
    scaled = frames * (levels[0] / levels)
    clipped = af.clipped_stats(scaled, axis=0, sigma=5, max_iters=1, spread="mad_std")
    yield "clipped average", clipped.mean
    image = af.median(scaled, axis=0)
    yield "median stack", image

    sky = af.clipped_stats(image, sigma=3)
    yield "sky", [sky.mean, sky.median, sky.std]
    boxes = af.clipped_stats(image.reshape(len(image) // 64, 64, -1, 64), axis=(1, 3), sigma=3)
    yield "sky in boxes", [boxes.mean, boxes.median, boxes.std]

    yield "local mean", filtered(af.mean, image, 25)
    yield "local deviation", filtered(af.std, image, 25)
    smooth = filtered(af.median, image, 5)
    yield "median filter", smooth
    yield "peaks", (filtered(af.max, image, 9) == image) & (image > sky.median + 5 * sky.std)

    yield "histograms", af.histogram(frames, 256, (0, 512), axis=(1, 2))[0]
    yield "display limits", af.percentile(image, [0.5, 99.5])
    yield "thumbnail", af.mean(image.reshape(len(image) // 4, 4, -1, 4), axis=(1, 3))

    labels, count = ndimage.label(smooth > sky.median + 5 * sky.std)
    yield "labels", labels
    sources = af.Groups.from_codes(labels - 1, count)  # The sky's code is -1, which is no group.
    yield "fluxes", af.sum(image, over=sources)
    profile = af.describe(image, over=sources)
    yield "source profiles", [profile.mean, profile.std, profile.max]


if __name__ == "__main__":
    from usual.imaging import make_data

    found = dict(analyse(make_data()))
    print(f"sky: {found['sky'][1]:.0f} electrons, sources: {len(found['fluxes'])}")
