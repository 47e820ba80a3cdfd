"""Small made-up tasks, drawn on the spot, for the demo and for trying things out without any data."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random

from PIL import Image, ImageChops, ImageDraw, ImageFont

SIZE = 128
type _Colour = tuple[int, ...]


def _colour(random: Random, low: int, high: int) -> _Colour:
    return tuple(random.randint(low, high) for _ in range(3))


def _canvas(colour: _Colour) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    picture = Image.new("RGB", (SIZE, SIZE), colour)
    return picture, ImageDraw.Draw(picture)


def _shape(label: str, random: Random) -> Image.Image:
    picture, pen = _canvas(_colour(random, 215, 255))
    x, y, radius, turn = random.uniform(54, 74), random.uniform(54, 74), random.uniform(32, 48), random.uniform(0, 7)
    radii = {"circle": [1.0] * 60, "triangle": [1.0] * 3, "star": [1.0, 0.4] * 5}[label]
    angles = [turn + math.tau * corner / len(radii) for corner in range(len(radii))]
    corners = [(x + radius * r * math.cos(a), y + radius * r * math.sin(a)) for r, a in zip(radii, angles, strict=True)]
    pen.polygon(corners, fill=_colour(random, 0, 170))
    return picture


def _digit(label: str, random: Random) -> Image.Image:
    picture, pen = _canvas(_colour(random, 0, 50))
    font = ImageFont.load_default(random.randint(75, 110))
    pen.text((random.uniform(54, 74), random.uniform(56, 72)), label, _colour(random, 170, 255), font, anchor="mm")
    return picture.rotate(random.uniform(-15, 15), Image.Resampling.BICUBIC, fillcolor=picture.getpixel((0, 0)))


def _fabric(label: str, random: Random) -> Image.Image:
    picture, pen = _canvas(_colour(random, 150, 240))
    ink, step = _colour(random, 10, 110), random.randint(12, 22)
    starts = range(-random.randrange(step), SIZE, step)
    for x in starts:
        if label == "dots":
            for y in starts:
                pen.circle((x, y), step / 4, ink)
        else:
            pen.line([(x, 0), (x, SIZE)], ink, step // 3)
        if label == "checks":
            pen.line([(0, x), (SIZE, x)], ink, step // 3)
    return picture


def _landscape(label: str, random: Random) -> Image.Image:
    picture, pen = _canvas((20, 25, 70) if label == "night" else (135, 195, 245))
    pen.circle((random.uniform(20, 108), random.uniform(15, 35)), 10, (250, 235, 150))
    for level, ground in (60, (110, 115, 130)), (85, (50, 130, 60)):
        ridge = [(x, level + random.uniform(-15, 15)) for x in range(0, SIZE + 1, 16)]
        pen.polygon([*ridge, (SIZE, SIZE), (0, SIZE)], ground)
    return picture


_TASKS: dict[str, tuple[Callable[[str, Random], Image.Image], tuple[str, ...]]] = {
    "shapes": (_shape, ("circle", "star", "triangle")),
    "digits": (_digit, ("2", "4", "7")),
    "fabrics": (_fabric, ("checks", "dots", "stripes")),
    "landscapes": (_landscape, ("day", "night")),
}
TASKS = tuple(_TASKS)


def draw(task: str, per_class: int, seed: int = 0) -> Iterator[tuple[Image.Image, str]]:
    """(picture, label) pairs of one of `TASKS`. Another seed gives other pictures."""
    painter, labels = _TASKS[task]
    for label in labels:
        random = Random(f"{task} {label} {seed}")
        for _ in range(per_class):
            yield painter(label, random), label


def part(
    product: str, count: int, fault: str | None = None, seed: int = 0
) -> Iterator[tuple[Image.Image, Image.Image]]:
    """Pictures of one of `PRODUCTS`, good or with one of `FAULTS`, each with the mask of its fault."""
    random = Random(f"{product} {fault} {seed}")
    for _ in range(count):
        x, y, light = (random.uniform(61, 67) for _ in range(3))
        good, pen = _canvas((round(light) - 30,) * 3)
        _PRODUCTS[product](pen, x, y, round(2 * light))
        pen = ImageDraw.Draw(picture := good.copy())
        angle = random.uniform(0, math.tau)
        dx, dy = math.cos(angle), math.sin(angle)
        if fault == "scratch":
            pen.line(
                [(x + 30 * dx - 12 * dy, y + 30 * dy + 12 * dx), (x + 26 * dx + 12 * dy, y + 26 * dy - 12 * dx)],
                "white",
                2,
            )
        elif fault is not None:
            pen.circle((x + 29 * dx, y + 29 * dy), 6, {"spot": (110, 45, 15)}[fault])
        yield picture, ImageChops.difference(picture, good).convert("L").point(lambda value: 255 * (value > 0))


def _washer(pen: ImageDraw.ImageDraw, x: float, y: float, light: int) -> None:
    pen.circle((x, y), 46, (light + 30, light + 35, light + 45), (90, 95, 105), 2)
    pen.circle((x, y), 14, (20, 20, 20), (90, 95, 105), 2)


def _board(pen: ImageDraw.ImageDraw, x: float, y: float, light: int) -> None:
    pen.rectangle((x - 52, y - 46, x + 52, y + 46), (20, light, 70))
    for step in range(-12, 13, 6):
        pen.line([(x + step, y - 44), (x + step, y + 44)], (215, 180, 80), 2)
        pen.line([(x - 50, y + step), (x + 50, y + step)], (215, 180, 80), 2)
    pen.rectangle((x - 16, y - 16, x + 16, y + 16), (25, 25, 25))


_PRODUCTS = {"washers": _washer, "boards": _board}
PRODUCTS, FAULTS = tuple(_PRODUCTS), ("scratch", "spot")


def save_parts(product: str, folder: Path, good: int, tests: int = 4) -> Path:
    """In MVTec's layout: `good` pictures to learn from, and `tests` that are good and as many with each fault."""
    sets = [("train", None, good), *(("test", fault, tests) for fault in (None, *FAULTS))]
    for split, fault, count in sets:
        for number, (picture, mask) in enumerate(part(product, count, fault, seed=split == "test")):
            files = {folder / split / (fault or "good") / f"{number:03}.png": picture}
            files |= {folder / "ground_truth" / fault / f"{number:03}_mask.png": mask} if fault else {}
            for file, content in files.items():
                file.parent.mkdir(parents=True, exist_ok=True)
                content.save(file)
    return folder


def film(task: str, frames: int, seed: int = 0) -> list[Image.Image]:
    """A clip in which a picture of one of `TASKS` glides by, in a direction that is the task's own."""
    picture, _ = next(draw(task, 1, seed))
    x, y = [(3, 0), (0, -2), (-1, 2), (-3, 0)][TASKS.index(task)]
    return [ImageChops.offset(picture, x * frame, y * frame) for frame in range(frames)]


def save(task: str, folder: Path, per_class: int, seed: int = 0) -> Path:
    """Write the pictures into `folder`, with a folder for each class."""
    for number, (picture, label) in enumerate(draw(task, per_class, seed)):
        (folder / label).mkdir(parents=True, exist_ok=True)
        picture.save(folder / label / f"{number % per_class:03}.png")
    return folder
