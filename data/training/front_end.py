"""What the library does around a slim network: its C alignment, and twins of its arithmetic that
gradients can pass."""

import ctypes
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np
import torch
from networks.layers import FRONT_END, clamp_through
from torch import Tensor
from torch.nn import functional

CELL = 4
MOTION_STEP = 8
SMALLEST_CHANGE = 2
MEMORY_REACH = 16  # luma steps
FALLING = 48  # the outputs after the planes: for each column, a logit that rain falls nearby
FALLING_GAIN = 4


class Sides(IntEnum):
    """FeaturesSides."""

    BOTH = 0
    PAST = 1
    SINGLE = 2


@dataclass
class Alignment:
    aligned: np.ndarray  # both references
    features: np.ndarray  # the network's input, as planes of four channels: the last is context
    flow: np.ndarray  # to the first reference, in sixteenths, at the corners of the grid


class Aligner:
    def __init__(self, build: Path) -> None:
        self.library = ctypes.CDLL(str(build.resolve() / "data/training/libderain-training.so"))

    def align(
        self,
        picture: np.ndarray,
        searched: tuple[np.ndarray, np.ndarray],
        references: tuple[np.ndarray, np.ndarray],
        sides: Sides,
    ) -> Alignment:
        height, width = picture.shape
        result = Alignment(
            np.empty((2, height, width), np.uint8),
            np.empty((17, height // CELL, width // CELL, 4), np.uint8),
            np.empty((height // MOTION_STEP + 1, width // MOTION_STEP + 1, 2), np.int16),
        )
        inputs = [np.ascontiguousarray(each, np.uint8) for each in (picture, searched, references)]
        arrays = (*inputs, result.aligned, result.features, result.flow)
        self.library.front_end_align(width, height, int(sides), *(each.ctypes for each in arrays))
        return result


def remembered(clean: Any, before: Any) -> Any:
    """The next frame's first reference, from this one's output and its own. Takes signed arrays or
    tensors."""
    change = before - clean
    return clean + (change * (abs(change) < MEMORY_REACH) + 2) // 4


def to_cells(planes: Tensor, *more: Tensor) -> Tensor:
    """A network's input from planes of signed steps, and from channels that are already cells."""
    cells = torch.cat([functional.pixel_unshuffle(planes, CELL), *more], 1) * FRONT_END.scale
    return cells.contiguous(memory_format=torch.channels_last)


def video_features(luma: Tensor, differences: Tensor, context: Tensor) -> Tensor:
    companded = 3 * differences.clamp(-16, 16) + differences.clamp(-79, 79)
    planes = torch.cat([luma - 128, companded, companded.amin(1, keepdim=True)], 1)
    return to_cells(planes, context.permute(0, 3, 1, 2) - 128.0)


def removal(output: Tensor, differences: Tensor | None) -> Tensor:
    """The luma that a network's output takes off, before small and negative values are dropped."""
    planes = functional.pixel_shuffle(output[:, :FALLING].float(), CELL)
    residual = planes[:, -1:] / FRONT_END.scale
    if differences is None:
        return residual
    return residual + (clamp_through(planes[:, :2], 0, 1) * differences.relu()).sum(1, keepdim=True)


def follow(picture: Tensor, flow: Tensor) -> Tensor:
    """Roughly the library's warp, for square pictures."""
    side = picture.shape[-1]
    corners = flow.permute(0, 3, 1, 2) / 16
    x, y = functional.interpolate(corners, side + 1, mode="bilinear", align_corners=True)[
        ..., :side, :side
    ].unbind(1)
    centres = torch.arange(side, device=picture.device) + 0.5
    grid = torch.stack([x + centres, y + centres[:, None]], -1) * (2 / side) - 1
    return functional.grid_sample(picture, grid, "bicubic", "border", align_corners=False)
