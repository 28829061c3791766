"""Turns DRD-Net's Keras 2 HDF5 weights into a model for derain."""

import argparse
import sys
from pathlib import Path

from export import export
from papers.keras_weights import WHITES, import_keras


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("weights", type=Path, help="a whole Keras model, or its weights alone")
    add("model", type=Path, help="the ONNX file to write")
    add("--white", type=int, choices=WHITES, help="its value in training (read from the weights)")
    options = parser.parse_args()
    if options.model.suffix != ".onnx":
        parser.error(f"{options.model} must end in .onnx")
    try:
        network, white = import_keras(options.weights, options.white)
        export(network, options.model)
    except (OSError, ValueError) as error:
        sys.exit(f"import_keras: {error}")
    print(f"Wrote {options.model}, from weights trained on pictures in 0..{white}")


if __name__ == "__main__":
    main()
