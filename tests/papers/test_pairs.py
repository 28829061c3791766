import cv2
import numpy as np
import pytest
import torch
from papers.pairs import random_patches, read_pairs


def scene(number, width=40):
    """A clean RGB picture and its rainy twin."""
    blotches = np.random.default_rng(number).integers(0, 200, (4, 5, 3), np.uint8)
    clean = cv2.resize(blotches, (width, 32))
    rainy = clean.copy()
    rainy[:, number % 7 :: 7] += 50
    return rainy, clean


def write(path, rgb):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imencode(path.suffix, rgb[..., ::-1])[1].tofile(path)


def write_set(folder, rainy_name, clean_name, numbers=(1, 2, 10)):
    for number in numbers:
        for name, picture in zip((rainy_name, clean_name), scene(number), strict=True):
            write(folder / name.format(number), picture)


def assert_holds(pairs, numbers, tolerance=0):
    assert len(pairs) == len(numbers)
    for pair, number in zip(pairs, numbers, strict=True):
        found = torch.stack(pair).permute(0, 2, 3, 1).numpy().astype(int)
        assert np.abs(found - scene(number)).mean() <= tolerance


@pytest.mark.parametrize(
    ("rainy", "clean"),
    [
        ("rain-{}.png", "norain-{}.png"),
        ("rainy/rain-{:03}.png", "norain-{:03}.png"),
        ("rain/rain-{}.png", "norain/norain-{}.png"),
        ("rain/X2/norain-{}x2.png", "norain/norain-{}.png"),
        ("rain/norain-{}x2.png", "norain/norain-{}.png"),
        ("rain/norain-{}.png", "norain/norain-{}.png"),
    ],
)
def test_rain100_layouts(tmp_path, rainy, clean):
    folder = tmp_path / "雨 [1]"
    write_set(folder, rainy, clean)
    write_set(folder, "rainstreak-{}.png", "rainregion-{}.png")
    write(folder / "norain-77.png", scene(77)[1])
    for junk in ("._rain-1.png", "Thumbs.db"):
        (folder / junk).write_bytes(b"junk")
    assert_holds(read_pairs(folder), (1, 2, 10))


def test_rain800_has_clean_on_the_left(tmp_path):
    for number, name in ((1, "1.jpg"), (2, "2.JPG"), (3, "test_syn/3.jpg")):
        write(tmp_path / name, np.hstack(scene(number)[::-1]))
    assert_holds(read_pairs(tmp_path), (1, 2), tolerance=5)


def test_side_by_side_of_odd_width(tmp_path):
    rainy, clean = scene(1)
    write(tmp_path / "1.png", np.hstack([clean, clean[:, :1], rainy]))
    assert_holds(read_pairs(tmp_path), (1,))


def two_sets(folder):
    for part in ("train", "test"):
        write_set(folder / part, "rain-{}.png", "norain-{}.png")


def other_size(folder):
    write(folder / "rain-1.png", scene(1)[0])
    write(folder / "norain-1.png", scene(1, 41)[1])


def photos(folder):
    for number in range(5):
        write(folder / f"{number}.png", scene(number, 80)[1])


@pytest.mark.parametrize(
    ("fill", "message"),
    [
        (lambda folder: None, "holds no rain-N"),
        (lambda folder: folder.rmdir(), "is not a folder"),
        (lambda folder: (folder / "1.jpg").touch(), "1.jpg cannot be decoded"),
        (lambda folder: (folder / "1.jpg").write_text("<html>"), "1.jpg cannot be decoded"),
        (lambda folder: write(folder / "rain-1.png", scene(1)[0]), "has no clean picture"),
        (lambda folder: write(folder / "norain-1.png", scene(1)[1]), "has no rainy picture"),
        (lambda folder: write(folder / "1.png", np.hstack(scene(1))), "rain on the left"),
        (two_sets, "are of two sets"),
        (other_size, "differ in size"),
        (photos, "not clean and rainy halves"),
    ],
)
def test_bad_folders_are_refused(tmp_path, fill, message):
    fill(tmp_path)
    with pytest.raises(ValueError, match=message):
        read_pairs(tmp_path)


def test_patches_come_from_the_same_place_in_both_pictures(tmp_path):
    write_set(tmp_path, "rain-{}.png", "norain-{}.png")
    rainy, clean = random_patches(read_pairs(tmp_path), 20, 32, np.random.default_rng(0))
    assert rainy.shape == (20, 3, 32, 32)
    assert ((rainy - clean) * 255).round().unique().tolist() == [0, 50]
    assert len(clean.unique(dim=0)) > 10
