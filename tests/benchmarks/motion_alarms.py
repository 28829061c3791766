"""Counts the frames in which the real Motion finds motion in rain, with and without derain.

Give it rainy clips from fixed cameras, of about 30 fps, in which nothing else moves. It prints the
manual's two tables. Run it under `meson devenv`.
"""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from luma_clips import Walker, dry_start, loop, read_luma, run_gstreamer
from motion_detector import BLOBS, DESPECKLED, LEAD_IN_SECONDS, Film, detect, encode

RATES = (5, 30)
OVERLOAD = 5
PERSON_HEIGHT = 20
SETTINGS = {
    "1500": {"threshold": "1500"},  # Motion's default
    "400": {"threshold": "400"},
    "blobs": BLOBS,
    "despeckled": DESPECKLED,
}
COLUMNS = "Without | With derain | Overloaded"


def timed(luma: np.ndarray, fps: int, elements: str) -> tuple[np.ndarray, float]:
    start = time.perf_counter()
    return run_gstreamer(luma, fps, elements), time.perf_counter() - start


def variants(luma: np.ndarray, fps: int, element: str) -> list[Film]:
    """The frames as they are, filtered, and filtered live at five times the rate that fits."""
    luma = dry_start(luma, fps)
    _, overhead = timed(luma, fps, "identity")
    filtered, seconds = timed(luma, fps, element)
    too_fast = round(OVERLOAD * len(luma) / max(seconds - overhead, seconds / 4))
    overloaded = run_gstreamer(luma, too_fast, f"clocksync ! {element}")
    return [encode(frames) for frames in (luma, filtered, overloaded)]


def count_alarms(luma: np.ndarray, fps: int, element: str) -> dict[str, list[int]]:
    clips = variants(luma, fps, element)
    with ThreadPoolExecutor(len(clips) * len(SETTINGS)) as pool:
        runs = {
            name: [pool.submit(detect, clip, fps, settings) for clip in clips]
            for name, settings in SETTINGS.items()
        }
    return {name: [len(run.result()) for run in row] for name, row in runs.items()}


def count_sightings(luma: np.ndarray, fps: int, element: str) -> list[int]:
    """Frames in which the largest thing that Motion sees moving is the person."""
    walker = Walker.where_darkest(luma, PERSON_HEIGHT, fps)
    clips = variants(walker.walk_through(luma), fps, element)
    with ThreadPoolExecutor() as pool:
        runs = pool.map(lambda clip: detect(clip, fps, BLOBS), clips)
    return [sum(walker.is_at(d.frame, d.x, d.y) for d in run) for run in runs]


def row(*cells: object) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", nargs="+", type=Path)
    parser.add_argument("--element", default="derain")
    parser.add_argument("--seconds", type=int, default=8, help="counted in each run")
    args = parser.parse_args()

    print(row("Clip", "fps", "Frames", "Motion's settings", COLUMNS), row(*["---"] * 7), sep="\n")
    totals = np.zeros(3, int)
    sightings = [row("Clip", "fps", "Frames", COLUMNS), row(*["---"] * 6)]
    for path in args.clips:
        source = read_luma(path)
        for fps in RATES:
            luma = loop(source, (LEAD_IN_SECONDS + args.seconds) * fps, 30 // fps)
            case = (path.stem, fps, args.seconds * fps)
            for name, counts in count_alarms(luma, fps, args.element).items():
                print(row(*case, name, *counts), flush=True)
                totals += counts
            sightings.append(row(*case, *count_sightings(luma, fps, args.element)))
    print(row("All", "", "", "", *totals))
    print(f"\n{1 - totals[1] / max(totals[0], 1):.0%} fewer frames with motion.")
    print(
        f"\nFrames in which a person {PERSON_HEIGHT} pixels tall is found:\n", *sightings, sep="\n"
    )


if __name__ == "__main__":
    main()
