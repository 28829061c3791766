"""Random draws that the synthesiser shares."""

import math
from collections.abc import Sequence
from typing import TypeVar

import cv2
import numpy as np

Item = TypeVar("Item")


class Chance(np.random.Generator):
    def __init__(self, seed: int | Sequence[int]) -> None:
        super().__init__(np.random.SFC64(seed))

    def happens(self, probability: float) -> bool:
        return self.random() < probability

    def log_uniform(self, low: float, high: float) -> float:
        return math.exp(self.uniform(math.log(low), math.log(high)))

    def below(self, end: int) -> int:
        return int(self.integers(end))

    def pick(self, items: Sequence[Item]) -> Item:
        return items[self.below(len(items))]

    def heading(self, length: float) -> np.ndarray:
        angle = self.uniform(0, 2 * math.pi)
        return length * np.array([math.cos(angle), math.sin(angle)])

    def clouds(self, side: int, knots: int) -> np.ndarray:
        """Smooth noise with a deviation near 1."""
        coarse = self.standard_normal((knots, knots), np.float32)
        return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)
