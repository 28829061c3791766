from types import SimpleNamespace

import numpy as np
import pytest
import slim
import torch
from front_end import Aligner
from networks import NETWORKS
from objective import Objective
from synthesis import examples
from synthesis.chance import Chance
from synthesis.footage import load_footage
from trainer import Run

CPU = torch.device("cpu")


@pytest.mark.parametrize("name", slim.SHIPPED)
def test_each_network_learns(name, own_camera, build, tmp_path):
    torch.manual_seed(0)
    network, footage = NETWORKS[name](), load_footage(own_camera)
    made = [
        examples.video_example(Chance(seed), footage, Aligner(build), 64)
        if network.kind == "video"
        else examples.photo_example(Chance(seed), footage, 64)
        for seed in range(2)
    ]
    stock = {key: torch.from_numpy(np.array([each[key] for each in made])) for key in made[0]}
    feed = SimpleNamespace(stock=stock, size=len(made), device=CPU, readers=[])
    run = Run(slim.make_job(name, Objective(network, feed, 2, slim.TEMPERS[name]), CPU), tmp_path)

    run.set_rates(0.8)
    losses = []
    for _ in range(4):
        run.total.zero_()
        for _ in range(examples.FRAMES):
            run.step()
        losses.append(run.total.item() / examples.FRAMES)
    assert losses[-1] < losses[0] - 0.05
