"""Trains derain's networks, and writes each as OUTPUT/NAME.onnx.

    python data/training DATA --network light --minutes 30 --output runs/mine

Run the same command again to resume. DATA holds dry/, with videos that have no rain.
"""

import argparse
import sys
from pathlib import Path

import slim
import torch
from papers import presets
from trainer import Extent

ROOT = Path(__file__).resolve().parents[2]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python data/training",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("data", type=Path, help="the folder of footage")
    names = slim.SHIPPED + presets.NAMES
    add("--network", nargs="+", choices=names, default=["light"], help="trained side by side")
    add("--output", type=Path, default=Path("runs"), help="for checkpoints and models (runs)")
    add("--minutes", type=float, help="how long to train (30, unless --steps is given)")
    add("--steps", type=int, help="how many batches to train on")
    add(
        "--start-from", type=Path, metavar="FOLDER", help="take the first weights from NAME.pt here"
    )
    add("--rate", type=float, help="scales the learning rates (1, or 0.05 with --start-from)")
    add("--teacher", type=Path, metavar="FOLDER", help="light learns from full's weights here")
    add("--loss", choices=["ours", "five-term"], default="ours", help="five-term is for light")
    add("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    add("--build", type=Path, default=ROOT / "build", help="meson's build folder (build)")
    add("--seed", type=int, help="of the first weights and the examples")
    paper_options = presets.add_arguments(parser)
    options = parser.parse_args()
    options.paper = any(name in presets.NAMES for name in options.network)
    for option in paper_options:
        if not options.paper and getattr(options, option.dest) is not None:
            parser.error(f"{option.option_strings[0]} is for {' and '.join(presets.NAMES)}")
    if any(x is not None and not x > 0 for x in (options.steps, options.minutes, options.rate)):
        parser.error("--steps, --minutes and --rate must be above 0")
    if options.loss == "five-term" and not all(x.startswith("light") for x in options.network):
        parser.error("the five-term loss is light's")
    if options.teacher and not all(x in slim.TEACHERS for x in options.network):
        parser.error(f"--teacher is for {' and '.join(slim.TEACHERS)}")
    if options.paper and options.rate:
        parser.error("a paper's recipe sets its own rates")
    return options


def main() -> None:
    options = parse_arguments()
    if options.seed is not None:
        torch.manual_seed(options.seed)
    limit = Extent()
    if options.steps:
        limit.steps = options.steps
    if options.minutes or not options.steps:
        limit.seconds = 60 * (options.minutes or 30)
    try:
        (presets if options.paper else slim).train(options, limit, torch.device(options.device))
    except (OSError, ValueError, FloatingPointError) as error:
        sys.exit(f"training: {error}")


if __name__ == "__main__":
    main()
