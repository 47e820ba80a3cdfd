"""Progressive networks (Rusu and others, 2016) from ordinary PyTorch modules. Usable without a bank."""

from expertgate.progressive.blocks import Deformable, Lambda, Parallel, Residual, Skip
from expertgate.progressive.lateral import Lateral
from expertgate.progressive.net import Column, ProgressiveNet

__all__ = ["Column", "Deformable", "Lambda", "Lateral", "Parallel", "ProgressiveNet", "Residual", "Skip"]
