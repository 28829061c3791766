import cv2
import numpy as np
import pytest
import torch
from papers.loss import Backbone, FiveTermLoss, ssim
from torch import nn


class Doubler(nn.Module):
    """A backbone whose distance is known: 2.5 times the MSE."""

    def forward(self, picture):
        return [picture, 2 * picture]


def pictures(channels):
    """Output, clean and rainy."""
    torch.manual_seed(0)
    clean = nn.functional.interpolate(torch.rand(2, channels, 5, 5), (33, 37), mode="bilinear")
    rainy = clean.clone()
    rainy[..., ::4] += 0.2
    return clean + 0.03 * torch.randn_like(clean), clean, rainy


def reference_ssim(a, b):
    def mean(x):
        return cv2.GaussianBlur(x, (11, 11), 1.5)[5:-5, 5:-5]

    ma, mb = mean(a), mean(b)
    va, vb, covariance = mean(a * a) - ma**2, mean(b * b) - mb**2, mean(a * b) - ma * mb
    top = (2 * ma * mb + 1e-4) * (2 * covariance + 9e-4)
    return (top / ((ma**2 + mb**2 + 1e-4) * (va + vb + 9e-4))).mean()


@pytest.mark.parametrize("channels", [1, 3])
def test_the_sum_is_the_papers(channels):
    output, clean, rainy = pictures(channels)
    planes = list(zip(*(x.flatten(0, 1).double().numpy() for x in (output, clean)), strict=True))
    mse = np.mean([(a - b) ** 2 for a, b in planes])
    similarity = np.mean([reference_ssim(a, b) for a, b in planes])
    edge = np.mean([abs(cv2.Laplacian(a - b, -1))[1:-1, 1:-1] for a, b in planes])
    attention = (10 * 0.75**2 + 27 * 0.25**2) / 37
    wanted = mse - similarity + 0.1 * 2.5 * mse + 0.1 * edge + attention
    found = FiveTermLoss(Doubler())(output, clean, rainy, torch.full((2, 1, 33, 37), 0.25))
    assert found.item() == pytest.approx(wanted, abs=2e-5)


def test_stages_are_averaged():
    output, clean, rainy = pictures(3)
    loss = FiveTermLoss(Doubler())
    apart = [loss(stage, clean, rainy, None) for stage in (rainy, output, clean)]
    assert apart[0] > apart[1] > apart[2] == pytest.approx(-1)
    assert loss([rainy, output, clean], clean, rainy, None) == pytest.approx(sum(apart) / 3)


def check_backbone(name, tmp_path):
    Backbone(name).save(tmp_path / "levels.pt")
    loss = FiveTermLoss(Backbone(name, tmp_path / "levels.pt")).train()
    before = {key: x.clone() for key, x in loss.state_dict().items()}
    for channels in (1, 3):
        output, clean, rainy = pictures(channels)
        exact = loss.terms(output.requires_grad_(), clean, rainy, None)
        with torch.autocast("cpu", torch.bfloat16):
            rough = loss.terms(output, clean, rainy, None)
        assert rough["ssim"] == ssim(output, clean)
        assert rough["perceptual"].item() == pytest.approx(exact["perceptual"].item(), rel=0.05)
        (gradient,) = torch.autograd.grad(rough["perceptual"], output)
        assert (gradient * (output - clean)).sum() > 0
    assert all(x.equal(before[key]) for key, x in loss.state_dict().items())
    assert not any(weights.requires_grad for weights in loss.parameters())


@pytest.mark.slow
@pytest.mark.parametrize("name", ["vgg16.tv_in1k", "resnet18.a1_in1k"])
def test_backbones_from_hugging_face(name, tmp_path):
    check_backbone(name, tmp_path)


def test_a_backbone_is_frozen_and_works_in_16_bits(untrained_backbones, tmp_path):
    check_backbone("resnet18", tmp_path)
