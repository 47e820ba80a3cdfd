import base64
import io
import re
from dataclasses import replace
from html import unescape

import pytest
from PIL import Image

from expertgate import Answer, Forgotten, Learned, Played, Prediction, TaskInfo
from expertgate.results.answers import Skipped
from expertgate.results.tasks import Overlap, bank_html

NAME = '<script>"$猫$"&'
TASK = TaskInfo(NAME, "classify", (NAME,), 12, 10**6, NAME, "lwf", NAME, 0.5, None, None, (NAME,))


@pytest.mark.parametrize(
    ("result", "names"),
    [
        (Prediction(NAME, NAME, NAME, 0.9, {NAME: 1}, (Answer(NAME, NAME, 0.1),)), 6),
        (Prediction(NAME, error=NAME), 2),
        (Answer(NAME, NAME, 1), 2),
        (TASK, 5),
        (Learned(TASK, NAME, 1, (Overlap(NAME, 0.1, 0.2),), {NAME: 0.9}, NAME, True, (Skipped(NAME, NAME),)), 11),
        (Forgotten(NAME, (NAME,), (NAME,)), 3),
        (Played((1.0,), {NAME: 5}, 0), 1),
    ],
)
def test_every_name_is_shown_as_text(result, names):
    html = result._repr_html_()
    assert ("<script" in html, unescape(html).count(NAME)) == (False, names)


def test_an_unknown_picture_and_action_zero():
    assert "unknown" in Prediction("a.png")._repr_html_()
    assert re.search(r"action.*>0<", Prediction("a.png", "pong", action=0)._repr_html_())


def test_outputs_are_shown_in_order_and_small():
    frames = tuple(Image.new("RGB", (1000, 500), (shade, 0, 0)) for shade in range(3))
    html = Prediction("clip", "road", output=frames)._repr_html_()
    shown = [Image.open(io.BytesIO(base64.b64decode(one))) for one in re.findall(r'base64,([^"]+)', html)]
    assert [(one.size, one.getpixel((0, 0))[0]) for one in shown] == [((384, 192), shade) for shade in range(3)]
    assert frames[0].size == (1000, 500)


def test_a_bank_and_its_evaluation(bank, photos):
    html = bank_html(NAME, [*bank.tasks(), replace(TASK, classes=tuple(map(str, range(1000))))])
    assert "<script" not in html and "circle, star, triangle" in html and "and 995 more" in html
    assert "no tasks" in bank_html("new", [])
    scores = bank.evaluate({"digits": photos / "digits"})
    assert re.search(rf"digits.*>24<.*>{scores.accuracy:.1%} \(\d+-100\)<", scores._repr_html_())
    assert "PSNR" not in scores.tasks["digits"]._repr_html_()
