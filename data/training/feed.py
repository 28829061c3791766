"""A stock of examples on the training device, which worker processes keep renewing."""

import mmap
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import torch
from synthesis.chance import Chance
from synthesis.examples import FRAMES, Example
from torch import Tensor

Maker = Callable[[Chance], Example]
# What a worker process got from its parent, by forking.
inherited: tuple[Maker, Example]


def start_worker(make: Maker, trays: Example) -> None:
    global inherited
    inherited = make, trays


def fill_tray(tray: int, seed: tuple[int, int]) -> int:
    make, trays = inherited
    for name, array in make(Chance(seed)).items():
        trays[name][tray] = array
    return tray


def shared_like(array: np.ndarray, count: int) -> np.ndarray:
    return np.ndarray((count, *array.shape), array.dtype, mmap.mmap(-1, count * array.nbytes))


class Feed:
    def __init__(
        self, make: Maker, size: int, workers: int, seed: int, device: torch.device
    ) -> None:
        self.size, self.seed, self.device = size, seed, device
        self.ordered = self.received = 0
        sample, n_trays = make(Chance(seed)), 4 * workers
        # Examples come back through shared memory: a pipe could not keep a GPU busy.
        self.trays = {name: shared_like(array, n_trays) for name, array in sample.items()}
        self.workers = ProcessPoolExecutor(
            workers, get_context("fork"), start_worker, (make, self.trays)
        )
        self.orders: deque[Future[int]] = deque()
        for tray in range(n_trays):
            self.order(tray)
        self.stock = {
            name: torch.from_numpy(array).new_zeros((size, *array.shape), device=device)
            for name, array in sample.items()
        }
        self.readers: list[Reader] = []

    def order(self, tray: int) -> None:
        self.orders.append(self.workers.submit(fill_tray, tray, (self.seed, self.ordered)))
        self.ordered += 1

    def renew(self, most: int) -> None:
        """Swaps the oldest examples for those that are ready. It waits only for the first stock."""
        for _ in range(max(self.size - self.received, most)):
            if self.received >= self.size and not self.orders[0].done():
                break
            tray, slot = self.orders.popleft().result(), self.received % self.size
            for name, trays in self.trays.items():
                array = torch.from_numpy(trays[tray])
                staged = array.pin_memory() if self.device.type == "cuda" else array
                self.stock[name][slot].copy_(staged, non_blocking=True)
            for reader in self.readers:
                reader.times[slot].zero_()
            self.received += 1
            self.order(tray)

    def close(self) -> None:
        self.workers.shutdown(cancel_futures=True)


class Reader:
    """Draws examples at random, but the frames of each in order, as a stream would bring them."""

    def __init__(self, feed: Feed, batch: int) -> None:
        self.share = feed.size // batch
        self.starts = torch.arange(batch, device=feed.device) * self.share
        self.times = torch.zeros(feed.size, dtype=torch.long, device=feed.device)
        feed.readers.append(self)

    def draw(self) -> tuple[Tensor, Tensor]:
        """Different slots of the stock, and a frame of each."""
        slots = self.starts + torch.randint_like(self.starts, self.share)
        times = self.times[slots]
        self.times[slots] = (times + 1) % FRAMES
        return slots, times
