"""`learn` and `predict` on Ray Data, on this machine or on a cluster. It needs the `ray` extra."""

from expertgate.cluster.connection import ClusterError, connect
from expertgate.cluster.driver import Cluster

__all__ = ["Cluster", "ClusterError", "connect"]
