"""Gates: each scores how much a picture looks like its task."""

from expertgate.errors import BankError
from expertgate.gates.autoencoder import AutoencoderGate
from expertgate.gates.detector import DetectorGate, FullSizeDetectorGate, NormalisedDetectorGate
from expertgate.gates.gaussian import GaussianGate
from expertgate.gates.protocol import Gate, Router

GATES: dict[str, type[Gate]] = {
    "gaussian": GaussianGate,
    "autoencoder": AutoencoderGate,
    "detector": DetectorGate,
    "detector-normalised": NormalisedDetectorGate,
    "detector-full": FullSizeDetectorGate,
}


def gate_type(name: str) -> type[Gate]:
    if name not in GATES:
        raise BankError(f"there is no gate {name!r}. Choose from: {', '.join(GATES)}.")
    return GATES[name]


__all__ = ["GATES", "AutoencoderGate", "Gate", "GaussianGate", "Router", "gate_type"]
