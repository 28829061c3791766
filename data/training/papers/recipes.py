"""How each paper trains its network, as a job for the shared loop."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from networks.layers import Network
from torch import Tensor, nn
from torch.nn import functional
from trainer import Job

from papers.pairs import Pair, random_patches

Loss = Callable[[dict[str, Tensor], Tensor, Tensor], Tensor]  # of outputs, clean and rainy
KERAS_NORM_MOMENTUM = 0.01
# Ours, not the papers': Adam's first steps at 0.01 throw both networks far off.
WARM_UP_STEPS = 1000
MAX_GRADIENT = 1


@dataclass(frozen=True)
class Recipe:
    batch: int
    patch: int
    epochs: int
    epoch_steps: int | None  # None: as many as draw the number of pixels that the set holds
    rates: dict[int, float]  # Adam's learning rate from each of these epochs on

    def steps(self, pairs: list[Pair]) -> int:
        pixels = sum(pair.clean[0].numel() for pair in pairs)
        return self.epochs * (self.epoch_steps or max(1, pixels // (self.batch * self.patch**2)))

    def rate(self, progress: float) -> float:
        return self.rates[max(epoch for epoch in self.rates if epoch / self.epochs <= progress)]


DRD_RATES = {0: 1e-2, 6: 5e-3, 15: 2.5e-3, 30: 1.25e-3, 45: 1e-3, 60: 5e-4, 75: 1.25e-4, 90: 1e-5}
LIGHT_RATES = {0: 1e-2, 30: 1e-3, 60: 1e-4, 90: 1e-5}
RECIPES = {
    "full-paper": Recipe(batch=4, patch=128, epochs=120, epoch_steps=1000, rates=DRD_RATES),
    "light-paper": Recipe(batch=8, patch=96, epochs=100, epoch_steps=None, rates=LIGHT_RATES),
}


def drd_loss(outputs: dict[str, Tensor], clean: Tensor, _rainy: Tensor) -> Tensor:
    output, derained = (functional.mse_loss(outputs[x], clean) for x in ("output", "derained"))
    return output + 0.1 * derained


def staged_loss(five_terms: nn.Module) -> Loss:
    def loss(outputs: dict[str, Tensor], clean: Tensor, rainy: Tensor) -> Tensor:
        stages = [picture for name, picture in outputs.items() if name.startswith("stage")]
        return five_terms(stages, clean, rainy, outputs["attention"])

    return loss


def make_job(
    name: str, network: Network, recipe: Recipe, loss: Loss, pairs: list[Pair], seed: int
) -> Job:
    large = [pair for pair in pairs if min(pair.clean.shape[1:]) >= recipe.patch]
    if not large:
        raise ValueError(f"no picture has room for a patch of {recipe.patch}x{recipe.patch}")
    print(f"{name}: {len(large)} of {len(pairs)} pairs have room for a patch", flush=True)
    optimiser = torch.optim.Adam(network.parameters(), lr=recipe.rate(0))
    norms = [layer for layer in network.modules() if isinstance(layer, nn.BatchNorm2d)]
    first = next(network.parameters())

    def steps_done() -> int:
        """From the checkpoint, so a resumed run does just what an unbroken one would."""
        return int(optimiser.state.get(first, {}).get("step", 0))

    def schedule(progress: float) -> float:
        return min((steps_done() + 1) / WARM_UP_STEPS, recipe.rate(progress) / recipe.rate(0))

    def batch_loss() -> Tensor:
        step = steps_done()
        for norm in norms:
            # Forgetting faster at first keeps a short run's statistics up to date.
            norm.momentum = max(KERAS_NORM_MOMENTUM, 10 / (10 + step))
        random = np.random.default_rng((seed, step))
        rainy, clean = random_patches(large, recipe.batch, recipe.patch, random).to(first.device)
        # 32 bits, since bfloat16 barely tells one 8-bit level from the next.
        with torch.autocast(first.device.type, enabled=False):
            return loss(network(rainy.contiguous(memory_format=torch.channels_last)), clean, rainy)

    return Job(name, network, batch_loss, [optimiser], schedule, max_gradient=MAX_GRADIENT)
