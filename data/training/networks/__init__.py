"""The two networks, each at the size that ships and at its paper's size."""

from collections.abc import Callable

from networks import drd, light
from networks.layers import Network

NETWORKS: dict[str, Callable[[], Network]] = {
    "light": lambda: light.Light("video", light.SLIM),
    "light-still": lambda: light.Light("luma", light.SLIM),
    "light-paper": lambda: light.Light("rgb", light.PAPER),
    "full": lambda: drd.Drd("video", drd.SLIM),
    "full-still": lambda: drd.Drd("luma", drd.SLIM),
    "full-paper": lambda: drd.Drd("rgb", drd.PAPER),
}
