"""Gates alone, for users who bring their own models. Its pictures need no labels."""

from expertgate.encoders import DEFAULT, RESNET
from expertgate.encoders.encoder import Encoder
from expertgate.kinds import Display, Kind, Parts
from expertgate.store.manifest import TaskRecord


class Route(Kind):
    name = "route"
    display = Display("Route pictures to tasks")
    presets = {None: Parts(DEFAULT, "gaussian"), "paper": Parts(RESNET, "autoencoder")}
    portable = staged = True

    def generalist_task(self, generalist: TaskRecord, encoder: Encoder) -> TaskRecord:
        return generalist


KIND = Route()
