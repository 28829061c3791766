"""Reads Rain100L, Rain100H and Rain800 in the layouts that they are distributed in."""

import re
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

PICTURE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".png"}
# Leaves out the rainstreak-N and rainregion-N layers that lie among the pairs.
PAIR_NAME = re.compile(r"(rain|norain)-(\d+)(x2)?")
RAINY_FOLDERS = {"rain", "rainy"}
# A picture and its rainy twin correlate far better than this; a photo's two halves seldom do.
LEAST_LIKENESS = 0.5


class Pair(NamedTuple):
    """Two uint8 RGB pictures of one size, as channel, row, column."""

    rainy: Tensor
    clean: Tensor


def read_picture(path: Path) -> Tensor:
    flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
    data = np.fromfile(path, np.uint8)
    picture = cv2.imdecode(data, flags) if data.size else None
    if picture is None:
        raise ValueError(f"{path} cannot be decoded as a picture")
    return torch.from_numpy(picture).permute(2, 0, 1)


def numbered_files(paths: list[Path]) -> list[tuple[Path, Path]]:
    """Rain100's rainy and clean files. Its second release names the rainy ones norain-Nx2."""
    rainy: dict[int, Path] = {}
    clean: dict[int, Path] = {}
    for path in paths:
        if match := PAIR_NAME.fullmatch(path.stem):
            wet = match[1] == "rain" or match[3] or path.parent.name in RAINY_FOLDERS
            other = (rainy if wet else clean).setdefault(int(match[2]), path)
            if other != path:
                raise ValueError(f"{other} and {path} are of two sets: name the folder of one")
    # Some copies drop the rainy pictures whose backgrounds are in the test set, but not the clean.
    for number, path in rainy.items():
        if number not in clean:
            raise ValueError(f"{path} has no clean picture: name the folder that holds both kinds")
    if clean and not rainy:
        first = next(iter(clean.values()))
        raise ValueError(f"{first} has no rainy picture: name the folder that holds both kinds")
    return [(rainy[number], clean[number]) for number in sorted(rainy)]


def read_two_files(rainy: Path, clean: Path) -> Pair:
    pair = Pair(read_picture(rainy), read_picture(clean))
    if pair.rainy.shape != pair.clean.shape:
        raise ValueError(f"{rainy} and {clean} differ in size")
    return pair


def read_side_by_side(path: Path) -> Pair:
    both = read_picture(path)
    width = both.shape[2] // 2
    return Pair(rainy=both[..., -width:], clean=both[..., :width])


def check_halves(folder: Path, pairs: list[Pair]) -> None:
    """Any picture splits in two, so names cannot show that these are Rain800's. Pixels can."""
    samples = [torch.stack(pair)[..., ::4, ::4].flatten(1).float() for pair in pairs]
    likeness = torch.stack([sample.corrcoef()[0, 1] for sample in samples]).nanmedian()
    if not likeness >= LEAST_LIKENESS:
        raise ValueError(f"the pictures in {folder} are not clean and rainy halves side by side")
    if torch.stack([rainy.mean() - clean.mean() for rainy, clean in samples]).median() < 0:
        raise ValueError(f"the pictures in {folder} have their rain on the left, not on the right")


def read_pairs(folder: Path) -> list[Pair]:
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder")
    # Archives made on macOS hold a hidden ._ twin of every file.
    paths = sorted(
        path
        for pattern in ("[!.]*", "*/[!.]*", "*/*/[!.]*")
        for path in folder.glob(pattern)
        if path.suffix.lower() in PICTURE_SUFFIXES
    )
    if files := numbered_files(paths):
        return [read_two_files(rainy, clean) for rainy, clean in files]
    # Not from folders below: Rain800 keeps its test pictures in one.
    pairs = [read_side_by_side(path) for path in paths if path.parent == folder]
    if not pairs:
        raise ValueError(f"{folder} holds no rain-N and norain-N pictures, nor side-by-side ones")
    check_halves(folder, pairs)
    return pairs


def random_patches(pairs: list[Pair], count: int, side: int, random: np.random.Generator) -> Tensor:
    """Rainy and clean batches in 0..1, stacked. Every pair must be at least `side` each way."""
    patches = []
    for index in random.integers(len(pairs), size=count):
        pair = pairs[index]
        top, left = (random.integers(length - side + 1) for length in pair.clean.shape[1:])
        patches.append(torch.stack([x[:, top : top + side, left : left + side] for x in pair]))
    return torch.stack(patches, 1) / 255
