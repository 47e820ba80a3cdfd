"""Heat maps for answers: of the faults that an expert found, or of the regions that spoke for a label."""

from copy import replace
from typing import Any

import torch
from torch import Tensor

from expertgate.engine.occlusion import evidence
from expertgate.engine.snapshot import Snapshot
from expertgate.errors import PictureError
from expertgate.inputs.batches import Batch, as_pictures
from expertgate.results.answers import Prediction
from expertgate.results.heat import overlaid


def explained(bank: Snapshot, batch: Batch, predictions: list[Prediction]) -> list[Prediction]:
    """Those of the batch's readable pictures, each with a heat map as its `output` if it has a label."""
    return [one if one.label is None else _explained(bank, batch, row, one) for row, one in enumerate(predictions)]


def _explained(bank: Snapshot, batch: Batch, row: int, prediction: Prediction) -> Prediction:
    try:
        picture = as_pictures(batch.wholes[row])[0] if batch.wholes else batch.items[row].load()
    except PictureError as error:
        return Prediction(prediction.input, error=str(error))
    heat = _evidence(bank, batch.pixels[row], prediction).numpy() if prediction.heat is None else prediction.heat
    boxes: Any = prediction.extra.get("boxes", ())
    return replace(prediction, heat=heat, output=overlaid(picture, heat, boxes))


@torch.no_grad()
def _evidence(bank: Snapshot, pixels: Tensor, prediction: Prediction) -> Tensor:
    """As a share of that of the region which spoke most."""
    task = bank.manifest.task(str(prediction.task))
    expert, label = bank.expert(task), task.classes.index(str(prediction.label))
    found = evidence(lambda trials: expert.predict(bank.encode(trials)), pixels, label)
    return found / found.abs().max().clamp(min=1e-6)
