"""The recipe of the networks that ship."""

import argparse
import os
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import torch
from feed import Feed, Maker
from front_end import Aligner
from muon import Muon
from networks import NETWORKS
from networks.drd import DetailBlock, RainBlock
from networks.layers import Conv, Network, Quantise
from networks.light import Attention, Stage
from objective import FiveTermObjective, Objective, Temper
from synthesis.examples import photo_example, video_example
from synthesis.footage import load_footage
from torch import Tensor
from trainer import Extent, Job, fit

SHIPPED = ("light", "full", "light-still", "full-still")
MUON_RATE = 6e-3
MUON_DECAY = 0.02
ADAM_RATE = 1.5e-3
HEAD_RATE = 4e-4  # a step of the output is a step of luma, so it must move gently
WARM_UP = 0.02
GENTLE_RATE = 0.05  # for weights that are already good, which the whole rate would throw away
TEACHERS = {"light": "full", "light-still": "full-still"}
TEMPERS = {
    "light": Temper(care=2.5, zeal=2, slack=4, sharpness=0.5),
    "full": Temper(care=3, zeal=3, slack=10, sharpness=0.3),
    "light-still": Temper(care=0, zeal=0, slack=0, sharpness=0.5),
    "full-still": Temper(care=0, zeal=0, slack=0, sharpness=0.5),
}
# A teacher's answers have no noise, and its zeal in them already.
TAUGHT_TEMPERS = TEMPERS | {"light": Temper(care=2.5, zeal=1.3, slack=0, sharpness=0.5)}


@dataclass(frozen=True)
class Scale:
    side: int
    batch: int
    stock: int
    renewed: int  # the most examples a step: on a CPU, making them competes with training


SCALES = {"cuda": Scale(256, 32, 1024, 64), "cpu": Scale(192, 8, 256, 1)}


def schedule(progress: float) -> float:
    return min(0.01 + progress / WARM_UP, 1 - progress)


def optimisers(network: Network, device: torch.device) -> list[torch.optim.Optimizer]:
    """Muon for the hidden convolutions, and AdamW for the rest."""
    hidden: list[Tensor] = []
    heads: list[Tensor] = []
    others: list[Tensor] = []
    for path, layer in network.named_modules():
        for name, parameter in layer.named_parameters(recurse=False):
            dense = isinstance(layer, Conv) and not layer.depthwise and name == "weight"
            (heads if path.endswith("head") else hidden if dense else others).append(parameter)

    # A replayed step reads its rates from the device.
    muon_rate, head_rate, rate = (
        torch.tensor(x, device=device) for x in (MUON_RATE, HEAD_RATE, ADAM_RATE)
    )
    groups = [{"params": heads, "lr": head_rate}, {"params": others, "lr": rate}]
    adam = torch.optim.AdamW(groups, betas=(0.9, 0.99), capturable=device.type == "cuda")
    return [Muon(hidden, muon_rate, MUON_DECAY), adam]


def make_job(name: str, objective: Objective, device: torch.device, rate: float = 1) -> Job:
    network = objective.network
    # Block by block, so that blocks of one shape are compiled once.
    for layer in network.modules():
        if isinstance(layer, Attention | Stage | RainBlock | DetailBlock | Quantise):
            layer.compile(dynamic=False)
    return Job(
        name,
        network,
        objective,
        optimisers(network, device),
        lambda progress: rate * schedule(progress),
        replayable=True,
        max_gradient=5,
        settled_norms=rate < 1,
    )


def make_feeds(
    options: argparse.Namespace, kinds: set[str], device: torch.device
) -> dict[str, Feed]:
    footage, scale = load_footage(options.data), SCALES[device.type]
    aligner = Aligner(options.build)
    makers: dict[str, Maker] = {
        "video": lambda chance: video_example(chance, footage, aligner, scale.side),
        "luma": lambda chance: photo_example(chance, footage, scale.side),
    }
    spare = len(os.sched_getaffinity(0)) - 1
    workers = {
        "video": spare - spare // 5 * len(kinds - {"video"}),
        "luma": spare // (4 * len(kinds) - 3),
    }
    # A resumed run must not see its first examples again.
    seed = time.time_ns() if options.seed is None else options.seed
    return {
        x: Feed(makers[x], scale.stock, max(workers[x], 1), seed, device) for x in sorted(kinds)
    }


def prepare(device: torch.device) -> None:
    torch.backends.cudnn.benchmark = True
    torch.set_float32_matmul_precision("high")
    torch._dynamo.config.recompile_limit = 64


def load(name: str, folder: Path | None) -> Network:
    network = NETWORKS[name]()
    if folder is not None:
        network.load_state_dict(torch.load(folder / f"{name}.pt"))
    return network


def train(options: argparse.Namespace, limit: Extent, device: torch.device) -> None:
    prepare(device)
    networks = {name: load(name, options.start_from) for name in options.network}
    rate = options.rate or (GENTLE_RATE if options.start_from else 1)
    feeds = make_feeds(options, {network.kind for network in networks.values()}, device)
    jobs = []
    for name, network in networks.items():
        kind = FiveTermObjective if options.loss == "five-term" else Objective
        feed, batch = feeds[network.kind], SCALES[device.type].batch
        teacher, temper = None, TEMPERS[name]
        if options.teacher:
            teacher = load(TEACHERS[name], options.teacher).to(device).eval()
            temper = TAUGHT_TEMPERS[name]
        objective = kind(network.to(device), feed, batch, temper, teacher)
        jobs.append(make_job(name, objective, device, rate))

    def renew() -> None:
        for feed in feeds.values():
            feed.renew(SCALES[device.type].renewed)

    with ExitStack() as stack:
        for feed in feeds.values():
            stack.enter_context(closing(feed))
        fit(jobs, limit, options.output, renew)
