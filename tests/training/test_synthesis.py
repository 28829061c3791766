import front_end
import numpy as np
import pytest
import torch
from front_end import Aligner, Sides
from synthesis import camera, examples, rain, water
from synthesis.chance import Chance
from synthesis.footage import load_footage


@pytest.fixture(scope="module")
def footage(own_camera):
    return load_footage(own_camera)


def test_repeated_frames_are_dropped(footage):
    assert footage.dry[0].shape == (24, 160, 240)


def test_a_folder_without_video_is_named(tmp_path):
    with pytest.raises(ValueError, match="dry holds no video"):
        load_footage(tmp_path)


def test_rain_only_brightens_until_it_is_compressed(footage, monkeypatch):
    monkeypatch.setattr(camera, "through_jpeg", lambda frames, quality: frames)
    monkeypatch.setattr(camera, "through_h264", lambda chance, frames: frames)
    clips = [examples.rainy_clip(Chance(seed), footage, 10, 64, True) for seed in range(150)]
    assert all((wet >= dry).all() for wet, dry, _ in clips)
    assert sum((wet - dry > 5).any() for wet, dry, _ in clips) > 135


@pytest.mark.parametrize("add", [water.add_ripples, water.add_crests, water.add_reflection])
def test_water_darkens_from_frame_to_frame_as_much_as_it_brightens(add, footage):
    clips = np.tile(footage.dry[0][0, :128, :128].astype(np.float32), (8, 6, 1, 1))
    for seed, frames in enumerate(clips):
        add(Chance(seed), frames)
    change = np.diff(clips, axis=1)
    assert abs(change.mean()) < 0.1 * abs(change).mean()


def test_a_seed_fixes_the_example(footage, build):
    a, b = (examples.video_example(Chance(3), footage, Aligner(build), 64) for _ in range(2))
    assert all(np.array_equal(a[name], b[name]) for name in a)


@pytest.mark.parametrize("blur", [0.5, 2, 4])
def test_drops_cover_what_they_are_asked_to(blur):
    drops = rain.Drops(30, blur, shutter=0.3, slant=0.2, scatter=0, cover=0.1, brightness=50)
    layers = [rain.render(Chance(seed), drops, 4, 256) for seed in range(8)]
    assert 0.05 < np.mean(np.array(layers) > 25) < 0.15


def test_features_equal_the_librarys(build):
    chance = Chance(5)
    picture, first, second = chance.integers(0, 256, (3, 64, 64), np.uint8)
    second = np.clip(picture + chance.integers(-20, 20, picture.shape), 0, 255).astype(np.uint8)
    found = Aligner(build).align(picture, (first, second), (first, second), Sides.PAST)

    luma = torch.from_numpy(picture)[None, None].float()
    differences = luma - torch.from_numpy(found.aligned)[None]
    ours = front_end.video_features(luma, differences, torch.from_numpy(found.features[-1:]))
    theirs = torch.from_numpy(found.features).permute(0, 3, 1, 2).flatten(0, 1)
    assert torch.equal(ours[0] * 64 + 128, theirs.float())


def test_mistakes_follow_the_librarys_warp(footage, build):
    before, now = (np.ascontiguousarray(footage.dry[0][time, :128, :128]) for time in (0, 3))
    found = Aligner(build).align(now, (before, before), (before, before), Sides.SINGLE)
    picture, flow = torch.from_numpy(before)[None, None], torch.from_numpy(found.flow)[None]
    followed = front_end.follow(picture.float(), flow)[0, 0].numpy()
    assert np.abs(followed - found.aligned[0]).mean() < 0.5 < np.abs(followed - before).mean()
