"""The training command for `full-paper` and `light-paper`."""

import argparse
from dataclasses import replace
from pathlib import Path

import torch
from networks import NETWORKS
from torch import nn
from trainer import Extent, fit

from papers.pairs import Pair, read_pairs
from papers.recipes import RECIPES, Loss, drd_loss, make_job, staged_loss

NAMES = tuple(RECIPES)
# SSIM's window must fit.
LEAST_PATCH = 11


def add_arguments(parser: argparse.ArgumentParser) -> list[argparse.Action]:
    add = parser.add_argument_group(
        " and ".join(NAMES),
        "DATA is a folder of Rain100L, Rain100H or Rain800. Training lasts as long as the paper's; "
        "--steps or --minutes fits its schedule to another length.",
    ).add_argument
    return [
        add("--test", type=Path, metavar="FOLDER", help="pairs to measure PSNR on at the end"),
        add("--batch", type=int, help="patches in a step (the recipe's)"),
        add("--patch", type=int, help="side of a patch (the recipe's)"),
        add("--backbone", help="timm's model for the perceptual term (VGG-16)"),
        add("--backbone-weights", type=Path, metavar="FILE", help="in place of Hugging Face's"),
    ]


def choose_loss(name: str, options: argparse.Namespace, device: torch.device) -> Loss:
    if name == "full-paper":
        return drd_loss
    # timm takes seconds to import.
    from papers.loss import BACKBONE, Backbone, FiveTermLoss

    backbone = Backbone(options.backbone or BACKBONE, options.backbone_weights)
    return staged_loss(FiveTermLoss(backbone).to(device))


@torch.no_grad()
def mean_psnr(network: nn.Module, pairs: list[Pair], device: torch.device) -> dict[str, float]:
    """Of the rainy input and of each output picture, on 8-bit RGB."""
    network.to(device).eval()
    totals: dict[str, float] = {}
    for pair in pairs:
        rainy, clean = (picture[None].to(device) for picture in pair)
        outputs = {"input": rainy / 255} | network(rainy / 255)
        outputs.pop("attention", None)
        for name, picture in outputs.items():
            error = ((picture.clamp(0, 1) * 255).round() - clean).square().mean()
            totals[name] = totals.get(name, 0) + float(10 * (255**2 / error).log10())
    return {name: total / len(pairs) for name, total in totals.items()}


def train(options: argparse.Namespace, limit: Extent, device: torch.device) -> None:
    """`limit` counts only if the options ask for one."""
    name, *others = options.network
    if others:
        raise ValueError("a paper's network trains alone, since its recipe sets the length")
    changes = {
        x: getattr(options, x) for x in ("batch", "patch") if getattr(options, x) is not None
    }
    recipe = replace(RECIPES[name], **changes)
    if recipe.batch < 1 or recipe.patch < LEAST_PATCH:
        raise ValueError(f"--batch must be 1 or more, and --patch {LEAST_PATCH} or more")
    pairs = read_pairs(options.data)
    tests = read_pairs(options.test) if options.test else []
    if not (options.steps or options.minutes):
        limit = Extent(recipe.steps(pairs))
        print(f"{name}: {limit.steps} steps")

    seed = options.seed or 0
    torch.manual_seed(seed)
    network = NETWORKS[name]().to(device)
    if options.start_from is not None:
        network.load_state_dict(torch.load(options.start_from / f"{name}.pt"))
    job = make_job(name, network, recipe, choose_loss(name, options, device), pairs, seed)
    fit([job], limit, options.output)
    for output, psnr in mean_psnr(network, tests, device).items():
        print(f"{output}: {psnr:.2f} dB")
