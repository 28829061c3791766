"""Has Keras write a DRD-Net with random weights, laid out as the authors' is, and run it.

Runs in an environment of its own, with keras-requirements.txt. It made the files beside it:

    python keras_drd.py small-drd --channels 6 --blocks 2 1 --white 255
"""

import argparse

import numpy as np
import tf_keras as keras

layers = keras.layers


def conv(x, channels, kernel=3, dilation=1):
    return layers.Conv2D(channels, kernel, dilation_rate=dilation, padding="same")(x)


def norm(x):
    # With no momentum, one step of training leaves true statistics in the file.
    return layers.BatchNormalization(momentum=0.0)(x)


def prelu(x):
    return layers.PReLU(shared_axes=[1, 2])(x)


def rain_step(x, channels):
    step = norm(conv(prelu(norm(conv(x, channels))), channels))
    gate = layers.Reshape((1, 1, channels))(layers.GlobalAveragePooling2D()(step))
    for units, activation in ((4, "relu"), (channels, "hard_sigmoid")):
        gate = layers.Dense(units, activation=activation, use_bias=False)(gate)
    return layers.multiply([step, gate])


def detail_step(x, channels):
    def dccl(x):
        dilated = [conv(x, channels, dilation=dilation) for dilation in (1, 3, 5)]
        return norm(conv(layers.concatenate(dilated), channels, 1))

    return dccl(prelu(dccl(x)))


def branch(x, channels, step, blocks):
    x = first = prelu(conv(x, channels))
    for _ in range(blocks):
        x = layers.add([step(x, channels), x])
    return conv(layers.add([norm(conv(x, channels)), first]), 3)


def drd(channels, rain_blocks, detail_blocks):
    rainy = layers.Input((None, None, 3))
    derained = layers.subtract([rainy, branch(rainy, channels, rain_step, rain_blocks)])
    detail = branch(layers.add([derained, rainy]), channels, detail_step, detail_blocks)
    return keras.Model(rainy, [derained, layers.add([derained, detail])])


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("name", help="writes NAME.hdf5 and NAME.npz")
    parser.add_argument("--channels", type=int, default=64)
    parser.add_argument("--blocks", type=int, nargs=2, default=(16, 16))
    parser.add_argument("--white", type=int, default=1)
    parser.add_argument("--weights-only", action="store_true")
    options = parser.parse_args()

    random = np.random.RandomState(1)
    model = drd(options.channels, *options.blocks)
    model.set_weights(
        [
            random.normal(0, np.prod(w.shape[:-1]) ** -0.5, w.shape)
            if "kernel" in variable.name
            else w + random.uniform(-0.3, 0.3, w.shape)
            for variable, w in zip(model.weights, model.get_weights())  # noqa: B905
        ]
    )
    pictures = random.rand(3, 7, 9, 3).repeat(3, 1).repeat(3, 2).astype(np.float32)
    bgr = pictures * options.white
    model.compile("sgd", "mse")
    keras.backend.set_value(model.optimizer.lr, 0)
    model.train_on_batch(bgr[1:], [bgr[1:]] * 2)

    save = model.save_weights if options.weights_only else model.save
    save(f"{options.name}.hdf5")
    derained, output = (x / options.white for x in model.predict_on_batch(bgr[:1]))
    np.savez(f"{options.name}.npz", input=pictures[:1], derained=derained, output=output)


if __name__ == "__main__":
    main()
