"""What a slim network is trained to do, on batches from a feed."""

import functools
from collections.abc import Callable
from dataclasses import astuple, dataclass, replace

import front_end
import torch
from feed import Feed, Reader
from networks.drd import Drd
from networks.layers import Network, clamp_through
from networks.light import MAX_STAGES, Light
from torch import Tensor
from torch.nn import functional

# Errors under these floors, in luma steps, stop counting for much.
SQUARED_FLOOR = 1
ABSOLUTE_FLOOR = 0.15
MARKED_RAIN = 8  # luma steps that the attention map should mark
ATTENTION_WEIGHT = 0.3
FALLING_WEIGHT = 1
FALSE_ALARM_WEIGHT = 12
DERAINED_WEIGHT = 0.1
MIDDLE_STAGE_WEIGHT = 0.1
LAST_STAGE_WEIGHT = 1
# Each stage grows warier of harm, and would leave bright streaks over whatever is hard to align.
LATER_ZEAL = 2.5

fused = torch.compile(dynamic=False)


@dataclass(frozen=True)
class Temper:
    """Weights in the loss, where 1 is that of any pixel's error."""

    care: float  # added for small or fleeting bright things that are not rain
    zeal: float  # added for the rain that is left, beyond the slack
    slack: float  # in luma steps: zeal within the truth's noise would only darken the picture
    sharpness: float  # of the absolute error, beside the squared one


@dataclass
class Batch:
    features: Tensor
    differences: Tensor | None  # from the two references
    wet: Tensor
    rain: Tensor
    target: Tensor  # what to remove: the rain, or a teacher's idea of it
    weights: Tensor
    raining: Tensor | None  # of each frame


def applied(removal: Tensor) -> Tensor:
    rounded = (removal + 0.5).floor()
    return rounded * (rounded >= front_end.SMALLEST_CHANGE)


def falling_loss(output: Tensor, rain: Tensor, raining: Tensor) -> Tensor:
    """The filter idles unless this channel sees rain, which lets the removal itself be bold."""
    logits = output[:, front_end.FALLING :].float() * front_end.FALLING_GAIN
    streaks = functional.max_pool2d((rain > MARKED_RAIN).float(), front_end.CELL)
    raining = raining.view(-1, 1, 1, 1)
    near = functional.max_pool2d(streaks, 5, 1, 2) * raining
    weights = torch.where(raining, 0.1 + 0.9 * near, FALSE_ALARM_WEIGHT)
    return functional.binary_cross_entropy_with_logits(logits, near.expand_as(logits), weights)


@fused
def picture_loss(
    output: Tensor, batch: Batch, zeal: Tensor, slack: Tensor, sharpness: Tensor
) -> Tensor:
    """Logarithms make a frame of faint rain, or none, count as much as a downpour. The absolute
    error makes the network decide, where the squared one alone would half remove a ball."""
    removal = front_end.removal(output, batch.differences)
    # Where a codec left a pixel too dark, darkening it costs more. Otherwise only the noise's
    # bright half would count, and the network would learn to take too much.
    error = torch.where(
        batch.target >= front_end.SMALLEST_CHANGE,
        removal - batch.target,
        removal.relu() - batch.target.clamp(max=0),
    )
    weights = torch.where(error < 0, 1, batch.weights)
    left = (-error - slack).relu()
    squared = (weights * error.square() + zeal * left.square()).mean((1, 2, 3)) + SQUARED_FLOOR
    absolute = (weights * error.abs()).mean((1, 2, 3)) + ABSOLUTE_FLOOR
    loss = (squared.log() + sharpness * absolute.log()).mean()
    if batch.raining is None:
        return loss
    return loss + FALLING_WEIGHT * falling_loss(output, batch.rain, batch.raining)


@fused
def attention_loss(marks: Tensor, rain: Tensor) -> Tensor:
    streaks = functional.pixel_unshuffle((rain > MARKED_RAIN).float(), front_end.CELL)
    return functional.binary_cross_entropy_with_logits(marks.float(), streaks)


def is_single(frames: dict[str, Tensor]) -> Tensor:
    return frames["context"][:, :1, :1, 1:2] > 128


@fused
def video_batch(frames: dict[str, Tensor], leftover: Tensor, care: Tensor) -> Batch:
    """`leftover` is what the network got wrong in the frame before, already aligned."""
    wet, dry = frames["wet"][:, None].float(), frames["dry"][:, None].float()
    previous, other = frames["aligned"].float().split(1, 1)
    previous = (previous + leftover).round().clamp(0, 255)
    differences = wet - torch.cat([previous, torch.where(is_single(frames), previous, other)], 1)
    features = front_end.video_features(wet, differences, frames["context"])
    rain, weights = wet - dry, 1 + care * frames["care"][:, None]
    return Batch(features, differences, wet, rain, rain, weights, frames["raining"])


@fused
def photo_batch(frames: dict[str, Tensor]) -> Batch:
    wet, dry = frames["wet"][:, None].float(), frames["dry"][:, None].float()
    rain = wet - dry
    return Batch(front_end.to_cells(wet - 128), None, wet, rain, rain, torch.ones_like(wet), None)


@torch.no_grad()
def taught(batch: Batch, teacher: Network) -> Batch:
    """A teacher's answer lacks the part of the truth that no network could know, which in a small
    batch drowns what can be learnt. What needs care keeps the truth."""
    answer = front_end.removal(teacher(batch.features)["output"], batch.differences)
    return replace(batch, target=torch.where(batch.weights > 1, batch.rain, answer))


class Objective:
    """Each call draws a batch and returns its loss."""

    def __init__(
        self,
        network: Network,
        feed: Feed,
        batch: int,
        temper: Temper,
        teacher: Network | None = None,
    ) -> None:
        self.teacher = teacher
        self.network, self.stock, self.reader = network, feed.stock, Reader(feed, batch)
        weights = torch.tensor(astuple(temper), device=feed.device)
        self.care, self.zeal, self.slack, self.sharpness = weights
        # The filter's output is its next reference, so its mistakes come back to it.
        self.mistakes = torch.zeros_like(feed.stock["wet"][:, :1], dtype=torch.half)

    def __call__(self) -> Tensor:
        slots, times = self.reader.draw()
        frames = {name: x[slots, times] for name, x in self.stock.items() if name != "rain_before"}
        if self.network.kind == "luma":
            return self.loss(photo_batch(frames))[0]
        unfiltered = self.stock["rain_before"][slots, None]
        before = torch.where(times.view(-1, 1, 1, 1) == 0, unfiltered, self.mistakes[slots])
        leftover = front_end.follow(before.float(), frames.pop("flow"))
        batch = video_batch(frames, leftover, self.care)
        loss, output = self.loss(batch)
        self.mistakes[slots] = mistakes(output.detach(), batch, frames)
        return loss

    def judge(self, output: Tensor, batch: Batch, zeal_factor: float = 1) -> Tensor:
        return picture_loss(output, batch, zeal_factor * self.zeal, self.slack, self.sharpness)

    def loss(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The loss, and the output that becomes the next reference."""
        network = self.network
        if self.teacher is not None:
            batch = taught(batch, self.teacher)
        if isinstance(network, Drd):
            outputs = network(batch.features)
            first, last = (self.judge(outputs[x], batch) for x in ("derained", "output"))
            return last + DERAINED_WEIGHT * first, outputs["output"]

        assert isinstance(network, Light)
        state, marks = network.encode(batch.features)
        state = network.stage(state)
        output = network.decode(batch.features, state)
        loss = self.judge(output, batch) + ATTENTION_WEIGHT * attention_loss(marks, batch.rain)
        for number in range(2, MAX_STAGES + 1):
            weight = LAST_STAGE_WEIGHT if number == MAX_STAGES else MIDDLE_STAGE_WEIGHT
            state = network.stage(state)
            later = network.decode(batch.features, state)
            loss = loss + weight * self.judge(later, batch, LATER_ZEAL)
        half = len(output) // 2  # streams run with one stage or with several
        return loss, torch.cat([later[:half], output[half:]])


@fused
def mistakes(output: Tensor, batch: Batch, frames: dict[str, Tensor]) -> Tensor:
    """How far the next frame's first reference is from the one that a perfect network leaves."""
    assert batch.differences is not None
    clean = batch.wet - applied(front_end.removal(output, batch.differences))
    dry = batch.wet - batch.rain
    ours = front_end.remembered(clean, batch.wet - batch.differences[:, :1])
    perfect = front_end.remembered(dry, frames["aligned"][:, :1])
    return torch.where(is_single(frames), clean - dry, ours - perfect).half()


class FiveTermObjective(Objective):
    """`light` under its paper's loss, for comparison."""

    @functools.cached_property
    def five_terms(self) -> Callable[..., Tensor]:
        from papers.loss import Backbone, FiveTermLoss  # timm takes seconds to import

        return FiveTermLoss(Backbone()).to(self.care.device)

    def loss(self, batch: Batch) -> tuple[Tensor, Tensor]:
        outputs = self.network(batch.features)
        marks = functional.pixel_shuffle(outputs.pop("attention"), front_end.CELL)
        removals = [front_end.removal(x, batch.differences) for x in outputs.values()]
        pictures = [(batch.wet - clamp_through(x, 0, 255)) / 255 for x in removals]
        dry = (batch.wet - batch.rain) / 255
        return self.five_terms(pictures, dry, batch.wet / 255, marks), outputs["stage1"]
