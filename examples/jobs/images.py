"""Prepares 400 crops for training, and screens a microscope slide. It needs scikit-image."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import skimage.data
from numpy.typing import NDArray

import axisfold as af

PHOTOGRAPHS = ["astronaut", "chelsea", "coffee", "rocket", "retina"]


class Images(NamedTuple):
    crops: NDArray[np.uint8]  # [image, height, width, channel]
    slide: NDArray[np.uint8]  # [height, width, channel]


def load(name: str) -> NDArray[np.uint8]:
    return np.asarray(getattr(skimage.data, name)())


def make_data() -> Images:
    rng = np.random.default_rng(0)
    photographs = [load(name) for name in PHOTOGRAPHS]
    crops = []
    for photograph in 80 * photographs:
        top, left = rng.integers(np.subtract(photograph.shape[:2], 224))
        crops.append(photograph[top : top + 224, left : left + 224])
    return Images(np.stack(crops), np.tile(load("immunohistochemistry"), (8, 8, 1)))


def statistics(images: Images) -> Iterator[tuple[str, Any]]:
    crops, slide = images
    yield "channels", af.describe(crops, axis=(0, 1, 2))
    yield "contrast", af.std(crops, axis=(1, 2, 3))
    yield "standardized", af.standardize(crops, axis=(0, 1, 2), dtype=np.float32)
    tiles = slide.reshape(64, 64, 64, 64, 3)
    yield "tile std", af.std(tiles, axis=(1, 3, 4))
    yield "tile max", af.max(tiles, axis=(1, 3, 4))
    yield "half size", af.mean(slide.reshape(2048, 2, 2048, 2, 3), axis=(1, 3), dtype=np.float32)


if __name__ == "__main__":
    found = dict(statistics(make_data()))
    print("channel means:", found["channels"].mean.round())
    print(f"deviation after standardizing: {af.std(found['standardized']):.3f}")
    print("the slide at half size:", found["half size"].shape)
