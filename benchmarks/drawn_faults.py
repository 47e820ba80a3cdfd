"""Faults drawn into good pictures, so that a method can be chosen without a look at any test picture."""

import math
from functools import reduce

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter


def scratch(picture, others, x, y, unit, random):
    mask, angle, points = Image.new("L", picture.size), random.uniform(0, math.tau), [(x, y)]
    for _ in range(random.randint(3, 8)):
        angle += random.gauss(0, 0.3)
        points.append((points[-1][0] + 3 * unit * math.cos(angle), points[-1][1] + 3 * unit * math.sin(angle)))
    ImageDraw.Draw(mask).line(points, 255, max(1, round(unit * random.uniform(0.3, 0.7))))
    return _shaded(picture, random.choice([0.5, 0.6, 1.5])), mask.filter(ImageFilter.GaussianBlur(0.6))


def pit(picture, others, x, y, unit, random):
    return _shaded(picture, random.uniform(0.3, 0.6)), _blob(picture, x, y, unit * random.uniform(1, 2.2), 0.3, random)


def stain(picture, others, x, y, unit, random):
    mask = _blob(picture, x, y, unit * random.uniform(5, 14), 0.25, random)
    return _shaded(picture, random.choice([0.65, 0.75, 1.3])), mask


def missing(picture, others, x, y, unit, random):
    """A piece gives way to what is around it."""
    mask = _blob(picture, x, y, unit * random.uniform(4, 9), 0.1, random)
    return picture.filter(ImageFilter.GaussianBlur(6 * unit)), mask


def moved(picture, others, x, y, unit, random):
    angle, far = random.uniform(0, math.tau), unit * random.uniform(4, 10)
    shifted = ImageChops.offset(picture, round(far * math.cos(angle)), round(far * math.sin(angle)))
    return shifted, _blob(picture, x, y, unit * random.uniform(7, 14), 0.1, random)


def swapped(picture, others, x, y, unit, random):
    """A piece of another variant of the product, in its right place."""
    some = [other.resize(picture.size) for other in random.sample(others, 6)]
    other = max(some, key=lambda other: np.mean(ImageChops.difference(picture, other)))
    return other, _blob(picture, x, y, unit * random.uniform(9, 16), 0.08, random)


def cracked(picture, others, x, y, unit, random):
    """Faint lines over much of the part."""
    masks = (
        scratch(picture, others, random.gauss(x, 15 * unit), random.gauss(y, 15 * unit), 1.5 * unit, random)[1]
        for _ in range(6)
    )
    return _shaded(picture, random.uniform(0.7, 0.85)), reduce(ImageChops.lighter, masks)


def dull(picture, others, x, y, unit, random):
    return _shaded(picture, random.uniform(0.55, 0.8)), _blob(
        picture, x, y, unit * random.uniform(25, 45), 0.06, random
    )


def mottled(picture, others, x, y, unit, random):
    """The whole surface."""
    side = random.randint(12, 40)
    mask = Image.frombytes("L", (side, side), random.randbytes(side**2)).resize(picture.size, Image.Resampling.BICUBIC)
    return _shaded(picture, random.uniform(0.7, 0.88)), mask


def speck(picture, others, x, y, unit, random):
    return pit(picture, others, x, y, 0.6 * unit, random)


FAULTS = scratch, pit, stain, missing, moved, swapped, cracked, dull, mottled, speck


def with_fault(fault, picture, others, random):
    """The picture with that fault somewhere on the part, and the mask of what changed."""
    grey = np.asarray(picture.convert("L").resize((32, 32)), float)
    on_part = np.pad((grey > 0.5 * np.median(grey[8:24, 12:20]))[3:-3, 3:-3], 3)
    rough = np.hypot(*np.gradient(grey)) if fault in (missing, moved, swapped) else 1
    row, column = divmod(random.choices(range(1024), (on_part * rough).ravel())[0], 32)
    x, y = (column + random.random()) * picture.width / 32, (row + random.random()) * picture.height / 32
    layer, mask = fault(picture, others, x, y, math.sqrt(picture.width * picture.height) / 100, random)
    return Image.composite(layer, picture, mask), mask.point(lambda value: 255 * (value > 64))


def _shaded(picture, factor):
    return picture.point(lambda value: min(255, round(value * factor)))


def _blob(picture, x, y, radius, softness, random):
    mask, corners = Image.new("L", picture.size), [(math.tau * at / 9, random.uniform(0.7, 1.3)) for at in range(9)]
    ImageDraw.Draw(mask).polygon(
        [(x + radius * r * math.cos(a), y + radius * r * math.sin(a)) for a, r in corners], 255
    )
    return mask.filter(ImageFilter.GaussianBlur(softness * radius))
