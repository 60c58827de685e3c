"""Networks that map a PyG `Batch` to predictions, and their building blocks."""

from poolx.models.cin import CIN
from poolx.models.convs import GINE, GINPlus
from poolx.models.dss import DSSGNN
from poolx.models.encoder import GraphEncoder
from poolx.models.ensemble import Ensemble
from poolx.models.gin import GIN
from poolx.models.hierarchical import Hierarchical
from poolx.models.layers import Layers
from poolx.models.mlp import MLP
from poolx.models.network import Network, Output
from poolx.models.readout import TypePooling
from poolx.models.unet import UNet
from poolx.schema import Features, Schema

__all__ = [
    "CIN",
    "DSSGNN",
    "GIN",
    "GINE",
    "MLP",
    "Ensemble",
    "Features",
    "GINPlus",
    "GraphEncoder",
    "Hierarchical",
    "Layers",
    "Network",
    "Output",
    "Schema",
    "TypePooling",
    "UNet",
]
