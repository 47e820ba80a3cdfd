"""A task as Gaussians: a mean for each class, and one covariance. The default gate and expert are built on this."""

from expertgate.gaussians.discriminant import Discriminant, Lens
from expertgate.gaussians.statistics import RANK, Statistics
from expertgate.gaussians.trials import LENSES, Trials, choose_sharpness, class_weights

__all__ = ["LENSES", "RANK", "Discriminant", "Lens", "Statistics", "Trials", "choose_sharpness", "class_weights"]
