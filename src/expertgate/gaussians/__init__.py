"""A task as Gaussians: a mean for each class, and one covariance. The default gate and expert are built on this."""

from expertgate.gaussians.discriminant import Discriminant, Metric
from expertgate.gaussians.statistics import RANK, Statistics
from expertgate.gaussians.validation import METRICS, CrossValidation, Validation, choose_temperature, class_weights
