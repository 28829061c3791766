"""The dense network's loss: MSE - SSIM + 0.1 perceptual + 0.1 edge + attention."""

from collections.abc import Sequence
from pathlib import Path
from pickle import UnpicklingError

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

BACKBONE = "vgg16.tv_in1k"
# Of VGG-16 these are relu1_2, relu2_2 and relu3_3.
BACKBONE_LEVELS = (0, 1, 2)
TERM_WEIGHTS = {"mse": 1, "ssim": -1, "perceptual": 0.1, "edge": 0.1, "attention": 1}
RAIN_THRESHOLD = 10 / 255
SSIM_WINDOW = 11
SSIM_SIGMA = 1.5


def gaussian_mean(x: Tensor) -> Tensor:
    """The weighted mean of every SSIM window that lies inside the picture."""
    offsets = torch.arange(SSIM_WINDOW, device=x.device) - SSIM_WINDOW // 2
    taps = torch.softmax(-(offsets**2) / (2 * SSIM_SIGMA**2), 0)
    channels = x.shape[1]
    across = taps.expand(channels, 1, 1, -1)
    rows = functional.conv2d(x, across, groups=channels)
    return functional.conv2d(rows, across.transpose(2, 3), groups=channels)


def ssim(a: Tensor, b: Tensor) -> Tensor:
    """The mean structural similarity (Wang et al. 2004) of pictures in 0..1."""
    moments = gaussian_mean(torch.cat([a, b, a * a + b * b, a * b], 1))
    mean_a, mean_b, squares, product = moments.chunk(4, 1)
    mean_squares, mean_product = mean_a**2 + mean_b**2, mean_a * mean_b
    luminance = (2 * mean_product + 0.01**2) / (mean_squares + 0.01**2)
    structure = (2 * (product - mean_product) + 0.03**2) / (squares - mean_squares + 0.03**2)
    return (luminance * structure).mean()


def laplacian(x: Tensor) -> Tensor:
    neighbours = x[..., :-2, 1:-1] + x[..., 2:, 1:-1] + x[..., 1:-1, :-2] + x[..., 1:-1, 2:]
    return neighbours - 4 * x[..., 1:-1, 1:-1]


class Backbone(nn.Module):
    """The first levels of an ImageNet classifier, frozen.

    timm fetches its weights from Hugging Face, unless `weights` is a file that `save` wrote.
    """

    mean: Tensor
    deviation: Tensor

    def __init__(self, name: str = BACKBONE, weights: Path | None = None) -> None:
        super().__init__()
        if not timm.is_model(name):
            raise ValueError(f"timm has no model named {name}")
        try:
            self.levels = timm.create_model(
                name, pretrained=weights is None, features_only=True, out_indices=BACKBONE_LEVELS
            )
            if weights is not None:
                self.levels.load_state_dict(torch.load(weights))
        except (EOFError, RuntimeError, UnpicklingError) as error:
            raise ValueError(f"cannot load {weights or name} as a backbone: {error}") from error
        config = self.levels.pretrained_cfg
        assert isinstance(config, dict)
        self.register_buffer("mean", torch.tensor(config["mean"]).view(3, 1, 1))
        self.register_buffer("deviation", torch.tensor(config["std"]).view(3, 1, 1))
        self.requires_grad_(False).eval()

    def train(self, mode: bool = True) -> "Backbone":
        """Batch norms must keep ImageNet's statistics, whatever mode the owner is in."""
        return super().train(False)

    def save(self, path: Path) -> None:
        """Writes the levels in use, 7 MB of VGG-16's 528, for a machine with no network."""
        torch.save(self.levels.state_dict(), path)

    def forward(self, picture: Tensor) -> list[Tensor]:
        # Broadcasting turns one channel into grey RGB.
        return [level.float() for level in self.levels((picture - self.mean) / self.deviation)]


class FiveTermLoss(nn.Module):
    """Takes NCHW pictures in 0..1, of one or three channels and at least 11 pixels a side.

    `output` may be a sequence, one picture for each stage: their losses are averaged.
    `attention` is a map in 0..1 of the pictures' size, or None for a network without one.
    """

    def __init__(self, backbone: nn.Module, threshold: float = RAIN_THRESHOLD) -> None:
        super().__init__()
        self.backbone, self.threshold = backbone, threshold

    def terms(
        self,
        output: Tensor | Sequence[Tensor],
        clean: Tensor,
        rainy: Tensor,
        attention: Tensor | None,
    ) -> dict[str, Tensor]:
        """Each term before its weight."""
        stages = [output] if isinstance(output, Tensor) else list(output)
        outputs = torch.cat(stages).float()
        cleans = clean.float().repeat(len(stages), 1, 1, 1)
        distances = [
            (found.unflatten(0, (len(stages), -1)) - wanted).square().mean()
            for found, wanted in zip(self.backbone(outputs), self.backbone(clean), strict=True)
        ]
        # SSIM subtracts nearly equal moments, which 16 bits cannot do.
        with torch.autocast(clean.device.type, enabled=False):
            terms = {
                "mse": functional.mse_loss(outputs, cleans),
                "ssim": ssim(outputs, cleans),
                "perceptual": torch.stack(distances).mean(),
                "edge": laplacian(outputs - cleans).abs().mean(),
            }
        if attention is not None:
            streaks = (rainy.float() - clean.float()).abs().amax(1, keepdim=True) > self.threshold
            terms["attention"] = (attention.float() - streaks.float()).square().mean()
        return terms

    def forward(
        self,
        output: Tensor | Sequence[Tensor],
        clean: Tensor,
        rainy: Tensor,
        attention: Tensor | None,
    ) -> Tensor:
        terms = self.terms(output, clean, rainy, attention)
        return torch.stack([TERM_WEIGHTS[name] * term for name, term in terms.items()]).sum()
