"""A wet street at dusk, seen by a fixed camera: the demo clip's scene, without its rain.

Lengths are pixels of a 1920x1080 picture. Colours are RGB in linear light.
"""

from collections.abc import Sequence

import cv2
import numpy as np

WIDTH, HEIGHT = 1920, 1080
PAVEMENT, KERB, ROAD = 640, 712, 730  # the rows at which each begins
LAMP = (1210, 175)
LAMP_LIGHT = np.array([1.0, 0.68, 0.34], np.float32)
DAYLIGHT = np.array([0.40, 0.47, 0.60], np.float32)

Colour = Sequence[float] | np.ndarray
Points = Sequence[tuple[float, float]]


def noise(rng: np.random.Generator, across: float, down: float) -> np.ndarray:
    """Smooth noise of about unit variance, with grains of the given size."""
    grains = rng.standard_normal((int(HEIGHT / down) + 2, int(WIDTH / across) + 2), np.float32)
    return cv2.resize(grains, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)[..., None]


def blur(picture: np.ndarray, across: float, down: float) -> np.ndarray:
    return cv2.GaussianBlur(picture, (0, 0), across, sigmaY=down)


def glow(x: float, y: float, across: float, down: float) -> np.ndarray:
    rows, columns = np.arange(HEIGHT, dtype="f")[:, None], np.arange(WIDTH, dtype="f")
    return (1 + ((columns - x) / across) ** 2 + ((rows - y) / down) ** 2)[..., None] ** -1.5


def polygon(picture: np.ndarray, points: Points, colour: Colour) -> None:
    cv2.fillPoly(picture, [np.round(points).astype(np.int32)], np.asarray(colour).tolist())


def box(picture: np.ndarray, x: float, y: float, w: float, h: float, colour: Colour) -> None:
    polygon(picture, [(x, y), (x + w, y), (x + w, y + h), (x, y + h)], colour)


def line(picture: np.ndarray, points: Points, width: int, colour: Colour) -> None:
    path = np.round(points).astype(np.int32)
    cv2.polylines(picture, [path], False, np.asarray(colour).tolist(), width)


def disc(picture: np.ndarray, x: float, y: float, radius: float, colour: Colour) -> None:
    cv2.circle(picture, (round(x), round(y)), round(radius), np.asarray(colour).tolist(), -1)


def window(paint: np.ndarray, light: np.ndarray, rng: np.random.Generator, x: int, y: int) -> None:
    box(paint, x - 9, y - 15, 92, 14, (0.3, 0.28, 0.25))
    box(paint, x, y, 74, 124, (0.5, 0.5, 0.47))
    box(paint, x - 7, y + 124, 88, 8, (0.42, 0.4, 0.36))
    box(paint, x - 7, y + 133, 88, 5, (0.02, 0.015, 0.01))
    lit = rng.random() < 0.4
    curtain = rng.integers(8, 22)
    for left in (x + 5, x + 39):
        for top in (y + 5, y + 64):
            box(paint, left, top, 30, 55, np.array([0.03, 0.04, 0.05]) * rng.uniform(0.5, 1.5))
            for column in range(left, left + 31) if lit else ():
                folds = 0.35 + 0.1 * np.sin(column) if abs(column - x - 37) > 32 - curtain else 1
                box(light, column, top, 0, 55, LAMP_LIGHT * folds * (0.6 if top < y + 9 else 0.4))


def house(paint: np.ndarray, light: np.ndarray, rng: np.random.Generator, x: int) -> None:
    eaves = int(rng.integers(120, 200))
    bricks = [(0.24, 0.09, 0.055), (0.26, 0.19, 0.11), (0.15, 0.07, 0.05)][x // 440 % 3]
    box(paint, x, eaves, 440, PAVEMENT - eaves, (0.13, 0.12, 0.1))
    for course, y in enumerate(range(eaves, PAVEMENT, 9)):
        for left in range(x + course % 2 * 11, x + 430, 22):
            box(paint, left, y, 19, 6, np.array(bricks) * rng.uniform(0.65, 1.25))
    box(paint, x + 350, eaves - 125, 48, 60, np.array(bricks) * 0.7)
    for course, y in enumerate(range(eaves - 80, eaves, 8)):
        box(paint, x, y, 440, 8, (0.02, 0.02, 0.025))
        for left in range(x + course % 2 * 8, x + 432, 16):
            box(paint, left, y, 14, 6, np.array([0.07, 0.075, 0.085]) * rng.uniform(0.7, 1.4))
    line(paint, [(x, eaves + 4), (x + 432, eaves + 4), (x + 432, PAVEMENT)], 9, (0.015,) * 3)

    for left in (x + 45, x + 180, x + 315):
        window(paint, light, rng, left, eaves + 55)
    for left in (x + 45, x + 315):
        window(paint, light, rng, left, PAVEMENT - 205)
    door = rng.uniform(0.01, 0.13, 3)
    box(paint, x + 170, PAVEMENT - 215, 96, 215, (0.45, 0.44, 0.4))
    box(light, x + 180, PAVEMENT - 206, 76, 24, LAMP_LIGHT * 0.3)
    box(paint, x + 180, PAVEMENT - 175, 76, 168, door)
    for left in (x + 188, x + 223):
        for top in (PAVEMENT - 165, PAVEMENT - 85):
            box(paint, left, top, 25, 66, door * 0.55)


def tree(paint: np.ndarray, light: np.ndarray, rng: np.random.Generator, x: int) -> None:
    for reach in (-150, -50, 40, 160):
        line(paint, [(x, KERB - 20), (x + 6, 450), (x + reach, 230)], 22, (0.035, 0.027, 0.02))
    for across, down in rng.normal((x, 235), (135, 85), (70, 2)):
        shade = rng.uniform(0.5, 1.3)
        for left, top in rng.normal((across, down), (27, 19), (260, 2)):
            leaf = np.array([0.035, 0.085, 0.025]) * shade * np.exp((down - top) / 30)
            disc(paint, left, top, 4, leaf * rng.uniform(0.5, 1.4))
            disc(light, left, top, 4, (0, 0, 0))


def ground(paint: np.ndarray, rng: np.random.Generator) -> None:
    paint[PAVEMENT:] = 0.14
    for x in range(-600, WIDTH + 600, 70):
        line(paint, [(x, PAVEMENT), (x + (x - WIDTH / 2) * 0.16, KERB)], 2, (0.06,) * 3)
    for y in (PAVEMENT + 20, PAVEMENT + 44):
        line(paint, [(0, y), (WIDTH, y)], 2, (0.06,) * 3)
    paint[KERB:] = 0.22
    paint[KERB + 7 :] = 0.05
    paint[ROAD:] = 0.055 * np.exp(0.22 * noise(rng, 3, 1.5))[ROAD:]
    line(paint, [(0, ROAD + 14), (WIDTH, ROAD + 14)], 4, (0.36, 0.27, 0.04))
    for x in range(-80, WIDTH, 420):
        slant = (x - WIDTH / 2) * 0.02
        polygon(
            paint, [(x, 930), (x + 210, 930), (x + 214 + slant, 941), (x + slant, 941)], [0.45] * 3
        )


def car(x: float) -> np.ndarray:
    """A hatchback that faces right, as colour and opacity."""
    layer = np.zeros((HEIGHT, WIDTH, 4), np.float32)

    def at(*points: tuple[float, float]) -> Points:
        return [(x + across, 868 - up) for across, up in points]

    outline = at((6, 34), (0, 80), (12, 128), (62, 190), (110, 202), (270, 204), (312, 194))
    outline = [*outline, *at((392, 138), (490, 118), (526, 92), (530, 50), (518, 32))]
    polygon(layer, outline, (0.16, 0.012, 0.012, 1))
    sheen = np.interp(868 - np.arange(HEIGHT), (30, 100, 122, 134, 205), (0.2, 0.8, 1.9, 0.9, 1.7))
    layer[..., :3] *= sheen[:, None, None]
    glass, dark = (0.022, 0.032, 0.045, 1), (0.004, 0.004, 0.004, 1)
    polygon(layer, at((52, 138), (90, 184), (196, 191), (196, 136)), glass)
    polygon(layer, at((210, 136), (210, 191), (298, 186), (362, 134)), glass)
    for seam in (at((203, 132), (203, 42)), at((366, 130), (364, 42)), at((215, 118), (240, 118))):
        line(layer, seam, 2, dark)
    polygon(layer, at((484, 114), (522, 94), (524, 80), (482, 92)), (6, 5.6, 4.6, 1))
    polygon(layer, at((4, 92), (12, 124), (38, 120), (32, 98)), (1.6, 0.03, 0.01, 1))
    for hub in at((100, 42), (426, 42)):
        disc(layer, *hub, 46, dark)
        for angle in np.arange(5) * 2 * np.pi / 5 + x / 46:
            tip = (hub[0] + 26 * np.cos(angle), hub[1] + 26 * np.sin(angle))
            line(layer, [hub, tip], 8, (0.16, 0.17, 0.19, 1))
    return cv2.blur(layer, (5, 1))


def walker(x: float) -> np.ndarray:
    """Someone with an umbrella who walks to the left, as colour and opacity."""
    layer = np.zeros((HEIGHT, WIDTH, 4), np.float32)
    stride = x / 19
    hip = 604 + 2 * np.cos(2 * stride)
    for phase in (stride, stride + np.pi):
        swing, lift = 27 * np.sin(phase), max(0, -9 * np.cos(phase))
        foot = (x + swing, 688 - lift)
        leg = [(x, hip), (x + swing / 2 - 5 - lift, 646), foot, (foot[0] - 9, foot[1] + 1)]
        line(layer, leg, 13, (0.008, 0.011, 0.022, 1))
    coat = [(x - 13, hip - 68), (x + 12, hip - 70), (x + 21, hip + 14), (x - 19, hip + 14)]
    polygon(layer, coat, (0.3, 0.19, 0.015, 1))
    line(layer, [(x, hip - 60), (x - 4, hip - 32), (x - 24, hip - 46)], 11, (0.2, 0.12, 0.01, 1))
    disc(layer, x - 3, hip - 82, 11, (0.2, 0.12, 0.09, 1))
    disc(layer, x + 1, hip - 85, 10, (0.015, 0.01, 0.008, 1))
    line(layer, [(x - 25, hip - 44), (x - 14, hip - 136)], 2, (0.01, 0.01, 0.01, 1))
    for panel, across in enumerate((62, 42, 16)):
        colour = (0.01, 0.05 + 0.02 * panel, 0.1 + 0.04 * panel, 1)
        cv2.ellipse(layer, (round(x - 17), round(hip - 101)), (across, 31), 7, 180, 360, colour, -1)
    return layer


def over(picture: np.ndarray, layer: np.ndarray) -> np.ndarray:
    return picture * (1 - layer[..., 3:]) + layer[..., :3]


def mirrored(picture: np.ndarray, row: int, ripple: np.ndarray) -> np.ndarray:
    """The picture's reflection in wet ground that it meets at `row`."""
    rows, columns = np.indices((HEIGHT, WIDTH), np.float32)
    source = np.where(rows > row, 2 * row - rows + 5 * ripple, -9)
    return blur(cv2.remap(picture, columns + 4 * ripple, source, cv2.INTER_LINEAR), 2, 9)


class Street:
    def __init__(self, rng: np.random.Generator) -> None:
        paint = 0.55 * np.exp(0.12 * noise(rng, 400, 90) + np.zeros(3, np.float32))
        light = np.zeros_like(paint)
        for x in range(-130, WIDTH, 440):
            house(paint, light, rng, x)
        ground(paint, rng)
        tree(paint, light, rng, 330)
        post = [(LAMP[0] + 70, KERB - 12), (LAMP[0] + 70, 185), (LAMP[0] + 50, 160), (LAMP[0], 162)]
        line(paint, post, 11, (0.015, 0.018, 0.018))
        line(light, post, 11, (0, 0, 0))
        line(light, [(LAMP[0] - 20, LAMP[1]), (LAMP[0] + 14, LAMP[1])], 12, LAMP_LIGHT * 9)
        paint *= np.exp(0.1 * noise(rng, 40, 160) + 0.07 * noise(rng, 9, 9))

        lamplight = 1.1 * glow(LAMP[0], 330, 260, 260) + 1.3 * glow(LAMP[0], 720, 380, 110)
        picture = paint * (DAYLIGHT + lamplight * LAMP_LIGHT) + light + 0.25 * blur(light, 14, 14)
        picture += 0.5 * glow(*LAMP, 60, 60) * LAMP_LIGHT
        self.ripple = (noise(rng, 26, 3) + 0.6 * noise(rng, 6, 2))[..., 0]
        self.wetness = np.clip(0.3 + 0.1 * noise(rng, 260, 30) + 0.04 * noise(rng, 5, 2), 0.05, 1)
        self.still = picture + self.wetness * mirrored(picture, PAVEMENT, self.ripple)
        self.still += self.wetness * 0.9 * glow(LAMP[0], 1040, 36, 170) * LAMP_LIGHT

    def at(self, seconds: float) -> np.ndarray:
        picture = self.still
        car_x = -300 + 600 * seconds
        for layer, row in ((walker(1800 - 105 * seconds), 694), (car(car_x), 868)):
            reflection = mirrored(layer, row, self.ripple)
            reflection[..., :3] *= self.wetness
            reflection[..., 3] *= 0.7
            picture = over(over(picture, reflection), layer)
        headlight = 0.5 * glow(car_x + 520, 772, 30, 24) + 0.12 * glow(car_x + 760, 860, 200, 30)
        return picture + headlight + 0.012 * DAYLIGHT
