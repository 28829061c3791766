"""Reads DRD-Net from the Keras 2 HDF5 files that its authors' code writes."""

import re
from collections import defaultdict
from pathlib import Path

import h5py
import numpy as np
import torch
from networks.drd import Drd, DrdSize
from networks.layers import Conv
from torch import Tensor, nn
from torch.nn import functional

Layer = dict[str, Tensor]

# For each kind of Keras layer: our module, and our names for its weights.
KINDS: dict[str, tuple[type[nn.Module], dict[str, str]]] = {
    "conv2d": (Conv, {"kernel": "weight", "bias": "bias"}),
    "dense": (nn.Conv2d, {"kernel": "weight"}),
    "p_re_lu": (nn.PReLU, {"alpha": "weight"}),
    "batch_normalization": (
        nn.BatchNorm2d,
        {
            "gamma": "weight",
            "beta": "bias",
            "moving_mean": "running_mean",
            "moving_variance": "running_var",
        },
    ),
}
LAYER_NAME = re.compile(rf"({'|'.join(KINDS)})(?:_(\d+))?")
WHITES = (1, 255)


def read_layer(group: h5py.Group) -> Layer:
    """The layer's weights, with kernels as out, in, height, width."""
    layer = {}
    for path in group.attrs.get("weight_names", []):
        values = torch.from_numpy(np.asarray(group[path], np.float32))
        name = Path(group[path].name).name.partition(":")[0]
        if name == "kernel":
            values = (values[None, None] if values.ndim == 2 else values).permute(3, 2, 0, 1)
        layer[name] = values if name == "kernel" else values.flatten()
    return layer


def read_layers(path: Path) -> dict[str, list[Layer]]:
    """The layers of each kind, in the order in which the model's code made them.

    That is the order of the numbers in their names. The file lists them by depth in the graph,
    which leaves a DCCL's three parallel convolutions, all of one shape, in no stated order.
    """
    numbered: dict[str, dict[int, Layer]] = defaultdict(dict)
    with path.open("rb") as stream:
        try:
            file = h5py.File(stream)
        except OSError as error:
            raise ValueError(f"it is not a whole HDF5 file: {error}") from error
        with file:
            # A whole model keeps its weights in a group; a file of weights has them at the top.
            for name, group in file.get("model_weights", file).items():
                if not (layer := read_layer(group)):
                    continue
                match = LAYER_NAME.fullmatch(name)
                if match is None or layer.keys() != KINDS[match[1]][1].keys():
                    raise ValueError(f"DRD-Net has no layer like {name} ({', '.join(layer)})")
                if not all(values.isfinite().all() for values in layer.values()):
                    raise ValueError(f"{name} has weights that are not finite")
                numbered[match[1]][int(match[2] or 0)] = layer
    for kind in KINDS:
        if kind not in numbered:
            raise ValueError(f"it has no Keras 2 {kind} layer")
    return {kind: [layers[n] for n in sorted(layers)] for kind, layers in numbered.items()}


def build(layers: dict[str, list[Layer]]) -> Drd:
    """A network as deep and as wide as the file's, holding its weights as they are."""
    rain_blocks = len(layers["dense"]) // 2
    detail_blocks = len(layers["p_re_lu"]) - 2 - rain_blocks
    rain, detail = (len(layers["p_re_lu"][i]["alpha"]) for i in (0, -1))
    network = Drd("rgb", DrdSize(3, rain, rain_blocks, detail, detail_blocks))
    for kind, (module_type, fields) in KINDS.items():
        modules = [item for item in network.named_modules() if isinstance(item[1], module_type)]
        if len(modules) != len(layers[kind]):
            raise ValueError(f"it has {len(layers[kind])} {kind} layers, not {len(modules)}")
        for (name, module), layer in zip(modules, layers[kind], strict=True):
            for theirs, ours in fields.items():
                target, values = getattr(module, ours), layer[theirs]
                if values.shape != target.shape:
                    raise ValueError(
                        f"{name} needs a {theirs} of {list(target.shape)}, not {list(values.shape)}"
                    )
                target.copy_(values)
    return network.eval()


def trained_white(network: Drd) -> int:
    """Whether the network learnt on pictures in 0..1 or in 0..255.

    The authors did both, and a file does not say. But its first batch norm remembers the variance
    that it met, and the two ranges put that a factor of 65,000 apart.
    """
    blotches = torch.rand(1, 3, 16, 16, generator=torch.Generator().manual_seed(0))
    picture = functional.interpolate(blotches, scale_factor=4, mode="bilinear")
    rain, conv = network.rain, network.get_submodule("rain.blocks.0.first")

    def misfit(white: int) -> float:
        met = functional.conv2d(
            rain.prelu(rain.stem(picture * white)), conv.get_parameter("weight")
        )
        ratio = met.var((0, 2, 3)).sum() / conv.get_buffer("norm.running_var").sum()
        return float(ratio.log().abs())

    return min(WHITES, key=misfit)


@torch.no_grad()
def import_keras(path: Path, white: int | None = None) -> tuple[Drd, int]:
    """The network, changed to take and give RGB in 0..1, and the value of white in its training."""
    try:
        network = build(read_layers(path))
    except (KeyError, ValueError) as error:
        raise ValueError(f"{path} does not hold DRD-Net's weights: {error}") from error
    white = white or trained_white(network)
    for branch in (network.rain, network.detail):
        branch.stem.weight.copy_(branch.stem.weight.flip(1) * white)
        branch.head.weight.copy_(branch.head.weight.flip(0) / white)
        branch.head.bias.copy_(branch.head.bias.flip(0) / white)
    return network, white
