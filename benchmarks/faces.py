"""The four tasks of Task Detectors for Progressive Systems, made from any clean pictures."""

import numpy as np
from PIL import Image

NOISE = 0.1
MASK_SIDES = (10, 24)  # At 64 px. The author's masks are not published.


def reconstruct(picture, random):
    return picture


def denoise(picture, random):
    return (picture + random.normal(0, 255 * NOISE, picture.shape)).round().clip(0, 255)


def colorize(picture, random):
    return picture.mean(axis=2, keepdims=True).round().repeat(3, axis=2)


def inpaint(picture, random):
    sides = [random.integers(*MASK_SIDES, endpoint=True) * length // 64 for length in picture.shape[:2]]
    top, left = (
        random.integers(length - side, endpoint=True) for length, side in zip(picture.shape, sides, strict=False)
    )
    masked = picture.copy()
    masked[top : top + sides[0], left : left + sides[1]] = 0
    return masked


DAMAGES = {damage.__name__: damage for damage in (reconstruct, denoise, colorize, inpaint)}


def write_tasks(pictures, folder, split):
    """Write folder/TASK/SPLIT/{input,target}/ for each task, unless that was done before. Gives {task: folder}."""
    done = folder / f".{split}"
    if not done.exists():
        random = np.random.default_rng(list(split.encode()))
        for number, clean in enumerate(pictures):
            for task, damage in DAMAGES.items():
                damaged = Image.fromarray(damage(np.asarray(clean), random).astype(np.uint8))
                for side, picture in ("input", damaged), ("target", clean):
                    (folder / task / split / side).mkdir(parents=True, exist_ok=True)
                    picture.save(folder / task / split / side / f"{number:05}.png", compress_level=1)
        done.touch()
    return {task: folder / task for task in DAMAGES}
