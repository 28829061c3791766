from types import SimpleNamespace

import front_end
import numpy as np
import pytest
import slim
import torch
from front_end import Aligner
from networks import NETWORKS
from objective import Objective, photo_batch, picture_loss, taught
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


def test_a_teacher_sets_the_target_except_where_care_is_due():
    wet = torch.from_numpy(Chance(1).integers(60, 200, (1, 64, 64), np.uint8))
    batch = photo_batch({"wet": wet, "dry": wet - 9})
    batch.weights[..., :32] = 3
    output = torch.full((1, 16, 16, 16), 20 * front_end.FRONT_END.scale)

    target = taught(batch, lambda features: {"output": output}).target
    assert target[..., :32].unique().tolist() == [9]
    assert target[..., 32:].unique().tolist() == [20]


def test_the_reference_remembers_a_quarter_of_small_changes():
    before = np.array([100, 101, 102, 108, 115, 116, 92, 85, 84])
    remembered = front_end.remembered(np.full_like(before, 100), before)
    assert remembered.tolist() == [100, 100, 101, 102, 104, 100, 98, 96, 100]


def loss_of_removing(steps, batch):
    output = torch.full((1, 16, 16, 16), steps * front_end.FRONT_END.scale)
    temper = slim.TEMPERS["full"]
    return picture_loss(output, batch, temper.zeal, temper.slack, temper.sharpness)


def test_noise_of_either_sign_teaches_no_darkening():
    wet = torch.full((1, 64, 64), 100)
    batch = photo_batch({"wet": wet, "dry": wet + torch.tensor([4, -4]).repeat(32)})
    assert loss_of_removing(0, batch) < loss_of_removing(2, batch)


def test_zeal_leaves_the_noise_unbiased_and_still_weighs_streaks():
    wet = torch.full((1, 64, 64), 100)
    noisy = photo_batch({"wet": wet, "dry": wet - torch.tensor([4, 12]).repeat(32)})
    assert min(range(16), key=lambda steps: loss_of_removing(steps, noisy)) == 8
    streak = photo_batch({"wet": wet, "dry": wet - 40})
    assert loss_of_removing(10, streak) > loss_of_removing(70, streak)
