"""A Dynamic Filter Network (De Brabandere and others, 2016) that takes three frames to the next three."""

from expertgate.forecasting.filtering import filter_locally
from expertgate.forecasting.network import DynamicFilterNetwork
from expertgate.forecasting.rendering import forecast, resized

__all__ = ["DynamicFilterNetwork", "filter_locally", "forecast", "resized"]
