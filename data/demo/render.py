"""Render the demo clip: a street of our own drawing, under falling drops. It needs ffmpeg."""

import argparse
import subprocess
from pathlib import Path

import cv2
import numpy as np
from street import DAYLIGHT, HEIGHT, LAMP, LAMP_LIGHT, WIDTH, Street, blur, glow

FPS, SECONDS = 30, 3
EXPOSURE = 1 / 90  # seconds
FOCAL_LENGTH = 1500  # pixels
WIND = 0.16  # metres sideways for each metre of fall
# From and to what distance in metres, drops in view, and their blur in pixels.
LAYERS = ((0.7, 1.4, 18, 2.4), (1.4, 3, 230, 1.2), (3, 7, 1100, 0.8))


def streaks(rng: np.random.Generator, near: float, far: float, count: int) -> np.ndarray:
    """For each pixel, the part of the exposure during which a drop covers it."""
    cover = np.zeros((HEIGHT, WIDTH), np.uint8)
    for _ in range(count):
        scale = FOCAL_LENGTH / rng.uniform(near**3, far**3) ** (1 / 3)
        millimetres = min(1 + rng.exponential(0.9), 5)
        speed = 9.65 - 10.3 * np.exp(-0.6 * millimetres)  # a drop's terminal velocity
        width, length = millimetres / 1000 * scale, speed * EXPOSURE * scale
        start = rng.uniform((-100, -length), (WIDTH, HEIGHT))
        path = start + np.linspace(0, length, 7)[:, None] * (rng.normal(WIND, 0.02), 1)
        # A drop wobbles as it falls, so its streak is brighter in places.
        glints = 1 + 0.35 * np.sin(np.arange(6) * rng.uniform(1, 2.5) + rng.uniform(0, 6))
        for step, glint in enumerate(glints * np.hanning(10)[2:-2]):
            top, bottom = np.round(path[step : step + 2] * 16).astype(int).tolist()
            level = min(255, 255 * 40 * glint * width / length * min(width, 1))
            cv2.line(cover, top, bottom, level, max(1, round(width)), cv2.LINE_AA, 4)
    return cover.astype(np.float32) / (255 * 40)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", nargs="?", default=Path(__file__).with_name("rain.mp4"))
    args = parser.parse_args()

    rng = np.random.default_rng(7)
    street = Street(rng)
    # A drop is a wide lens: it shows the sky, and the lamp when it is near the line to it.
    drop = 12 * DAYLIGHT + 20 * glow(LAMP[0], LAMP[1] + 90, 260, 300) * LAMP_LIGHT
    frames = []
    for index in range(FPS * SECONDS):
        layers = [blur(streaks(rng, near, far, n), sigma, sigma) for near, far, n, sigma in LAYERS]
        cover = np.sum(layers, axis=0)
        picture = street.at(index / FPS)
        picture += cover[..., None] * (drop - picture)
        picture = cv2.resize(blur(picture, 0.7, 0.7), (1280, 720), interpolation=cv2.INTER_AREA)
        frames.append((255 * (1 - np.exp(-0.95 * picture.clip(0))) ** (1 / 2.2)).astype(np.uint8))

    command = (
        f"ffmpeg -v error -y -f rawvideo -pix_fmt rgb24 -s 1280x720 -r {FPS} -i -"
        " -vf scale=out_color_matrix=bt709,format=yuv420p -colorspace bt709 -color_primaries bt709"
        " -color_trc bt709 -c:v libx264 -preset slow -crf 23 -movflags +faststart"
    )
    subprocess.run([*command.split(), args.output], input=np.stack(frames).tobytes(), check=True)


if __name__ == "__main__":
    main()
