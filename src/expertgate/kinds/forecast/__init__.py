"""The next three frames of a clip, by a Dynamic Filter Network (De Brabandere and others, 2016)."""

import math

from expertgate.encoders.encoder import Encoder
from expertgate.encoders.weights import RESNET
from expertgate.errors import Option, OptionError
from expertgate.gates import Gate
from expertgate.gates.gaussian import GaussianGate
from expertgate.gates.strangeness import with_leeway
from expertgate.gates.threshold import with_margin
from expertgate.kinds import Display, Parts
from expertgate.kinds.drawing import DrawingKind
from expertgate.kinds.forecast.forecaster import Forecaster, PublishedForecaster
from expertgate.kinds.forecast.reading import ClipReader
from expertgate.runtime.state import State
from expertgate.training.lesson import Lesson

# Validation frames come from the same recordings as the rest, so new recordings have larger errors than they suggest.
# A gate that can be given no leeway gets this much more.
MARGIN = math.log(2)


class Forecasting(DrawingKind):
    name = "forecast"
    display = Display(
        "Forecast frames",
        "a folder of videos, or of folders of frames",
        "output",
        example="frame",
        input="clip",
        hint="A video, or three or more frames in a row. You get the next three.",
        captions=("Given", "Forecast"),
        thumbnails=("last given", "third forecast", "target"),
        baseline="repeating the last frame",
    )
    # The paper starts every video expert from nothing.
    presets = {
        None: Parts("small@126", "gaussian", "forecaster"),
        "paper": Parts(RESNET, "autoencoder", "dfn", sources=0),
    }
    experts = {"forecaster": Forecaster, "dfn": PublishedForecaster}
    reader = ClipReader()

    def fit_gate(self, gate: type[Gate], lesson: Lesson, previous: State | None) -> State:
        state = gate.fit(lesson, previous)
        if gate is GaussianGate and lesson.context.reference:
            return with_leeway(state, lesson)
        return with_margin(state, MARGIN)

    def choose_expert(self, name: str, tune: bool, sources: int, encoder: Encoder) -> str:
        if tune or sources > 1:
            cause = "a forecaster is always trained, from one source at most."
            raise OptionError(cause, t"Give {Option('sources')} 0 or 1.")
        return name


KIND = Forecasting()
