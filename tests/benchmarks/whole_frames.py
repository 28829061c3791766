"""Times the element and the command on whole frames, beside x264 and FFmpeg's tmedian."""

import json
import os
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from luma_clips import loop

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("DERAIN_BUILD_DIR", ROOT / "build"))
DEMO = ROOT / "data/demo/rain.mp4"
SIZES = {"360p": (640, 360), "720p": (1280, 720), "1080p": (1920, 1080), "4K": (3840, 2160)}
FRAMES = 60
STEADY_FRAMES = 400
# On a shared host one turn's ratio has a deviation of 0.2, and the median of this many of 0.04.
CORE_TURNS = 60
X264 = "x264enc speed-preset=veryfast pass=qual quantizer=23 bitrate=100000"
# FFmpeg's names for the formats that Y4M carries.
Y4M_FORMATS = {
    "I420": "yuv420p",
    "Y42B": "yuv422p",
    "Y444": "yuv444p",
    "GRAY8": "gray",
    "I420_10LE": "yuv420p10le",
    "I422_10LE": "yuv422p10le",
    "Y444_10LE": "yuv444p10le",
}

Figures = dict[str, Any]
T = TypeVar("T")


def run(*command: str | Path, **options: Any) -> None:
    subprocess.run(command, check=True, **{"stdin": subprocess.DEVNULL, **options})


def ffmpeg(*arguments: str | Path) -> None:
    run("ffmpeg", "-v", "error", "-y", *arguments)


def rounds(measure: Callable[[], T], patience: float = 2) -> list[T]:
    """Up to five measurements, but none starts later than `patience` seconds after the first."""
    deadline = time.monotonic() + patience
    results = [measure()]
    while len(results) < 5 and time.monotonic() < deadline:
        results.append(measure())
    return results


def best_fps(work: Callable[[], None], patience: float = 2) -> float:
    def seconds() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return FRAMES / min(rounds(seconds, patience))


@dataclass
class Passage:
    """One run of a pipeline."""

    arrivals: list[float]
    peak_bytes: int

    @property
    def fps(self) -> float:
        return len(self.arrivals) / self.arrivals[-1]


def fastest(passages: list[Passage]) -> Passage:
    return max(passages, key=lambda passage: passage.fps)


@dataclass
class RawVideo:
    path: Path
    size: tuple[int, int]
    frames: int = FRAMES
    format: str = "I420"

    def source(self) -> list[str]:
        frame_bytes = self.path.stat().st_size // self.frames
        parser = "rawvideoparse format={} width={} height={} framerate=30/1"
        words = parser.format(self.format.lower().replace("_", "-"), *self.size).split()
        return ["filesrc", f"location={self.path}", f"blocksize={frame_bytes}", "!", *words, "!"]

    def ffmpeg_input(self) -> list[str | Path]:
        size = "{}x{}".format(*self.size)
        return ["-f", "rawvideo", "-pix_fmt", "yuv420p", "-s", size, "-r", "30", "-i", self.path]

    def once_through(self, element: str, core: int | None = None) -> Passage:
        program = BUILD / "tests/benchmarks/time-pipeline"
        cpus = ",".join(map(str, os.sched_getaffinity(0) if core is None else [core]))
        pipeline = [*self.source(), *element.split(), "!", "fakesink", "name=sink"]
        output = subprocess.check_output(["taskset", "-c", cpus, program, *pipeline])
        passage = Passage(**json.loads(output))
        if len(passage.arrivals) != self.frames:
            raise RuntimeError(f"{element} gave {len(passage.arrivals)} of {self.frames} frames")
        return passage

    def through(self, element: str, patience: float = 2) -> Passage:
        return fastest(rounds(lambda: self.once_through(element), patience))

    def to_and_fro(self, frames: int) -> "RawVideo":
        pictures = np.memmap(self.path, mode="r").reshape(self.frames, -1)
        path = self.path.with_name("converted")
        with path.open("wb") as file:
            for index in loop(np.arange(self.frames), frames):
                file.write(pictures[index].tobytes())
        return RawVideo(path, self.size, frames, self.format)

    def converted(self, pixel_format: str) -> "RawVideo":
        path = self.path.with_name("converted")
        convert = f"videoconvert n-threads=0 dither=none ! video/x-raw,format={pixel_format}"
        run(
            "gst-launch-1.0",
            "-q",
            *self.source(),
            *convert.split(),
            "!",
            "filesink",
            f"location={path}",
        )
        return RawVideo(path, self.size, self.frames, pixel_format)


def rainy_video(folder: Path, size: tuple[int, int]) -> RawVideo:
    """The demo clip with the camera drifting, so that there is rain and motion everywhere."""
    view = "perspective=in/3:in/5:W-40+in/2:in/5:in/3:H-24+in/4:W-40+in/2:H-24+in/4:eval=frame"
    drifting = folder / "drifting.y4m"
    if not drifting.exists():
        ffmpeg("-i", DEMO, "-vf", view, "-frames:v", str(FRAMES), drifting)
    video = RawVideo(folder / "rainy", size)
    ffmpeg("-i", drifting, "-s", "{}x{}".format(*size), "-f", "rawvideo", video.path)
    return video


def dry_video(folder: Path) -> RawVideo:
    """A fixed camera, long enough for the element to go idle: traffic, and a sensor's noise."""
    video = RawVideo(folder / "dry", SIZES["1080p"], frames=300)
    graph = (
        "trim=end_frame=15,tmedian=radius=7,trim=end_frame=1,scale=1920:1080,split[street][car];"
        "[street]loop=-1:1,setpts=N/30/TB[still];[car]crop=480:200:0:660[traffic];"
        "[still][traffic]overlay=x=n*6:y=660,noise=c0s=3:c0f=t,format=yuv420p"
    )
    ffmpeg(
        "-i", DEMO, "-lavfi", graph, "-frames:v", str(video.frames), "-f", "rawvideo", video.path
    )
    return video


def command_on_y4m(video: RawVideo, pixel_format: str = "I420", patience: float = 2) -> float:
    y4m = video.path.with_name("in.y4m")
    ffmpeg(*video.ffmpeg_input(), "-pix_fmt", Y4M_FORMATS[pixel_format], "-strict", "-1", y4m)

    def pipe() -> None:
        with y4m.open("rb") as source:
            run("derain", "-", "-", stdin=source, stdout=subprocess.DEVNULL)

    return best_fps(pipe, patience)


def percent_rainy(video: RawVideo) -> float:
    """Shows that the figures are not those of an idle filter."""
    source, target = video.path.with_name("in.y4m"), video.path.with_name("out.y4m")
    ffmpeg(*video.ffmpeg_input(), source)
    report = json.loads(subprocess.check_output(["derain", "--json", source, target]))
    target.unlink()
    return 100 * report["files"][0]["tracks"][0]["rainy_frames"] / video.frames


def command_on_h264(video: RawVideo) -> float:
    source, target = video.path.with_name("in.mp4"), video.path.with_name("out.mp4")
    ffmpeg(*video.ffmpeg_input(), "-c:v", "libx264", "-preset", "superfast", source)
    return best_fps(lambda: run("derain", "--force", source, target))


def measure_size(video: RawVideo) -> Figures:
    light, identity = video.through("derain", patience=4), video.through("identity", patience=0.5)
    tmedian = [*video.ffmpeg_input(), "-vf", "tmedian", "-f", "null", "-"]
    return {
        "light": light.fps,
        "full": video.through("derain network=full").fps,
        "x264": video.through(X264, patience=4).fps,
        "tmedian": best_fps(lambda: ffmpeg(*tmedian)),
        "command_y4m": command_on_y4m(video),
        "command_h264": command_on_h264(video),
        "percent_rainy": percent_rainy(video),
        "megabytes": (light.peak_bytes - identity.peak_bytes) / 1e6,
    }


def compare_cores(video: RawVideo, turn: int) -> tuple[Passage, float, float]:
    """A passage on both cores, the fps on one, and the total fps of a pipeline on each at once."""
    cores = sorted(os.sched_getaffinity(0))
    derain = partial(video.once_through, "derain")
    two, one = derain(), derain(cores[turn % len(cores)])
    with ThreadPoolExecutor() as threads:
        return two, one.fps, sum(passage.fps for passage in threads.map(derain, cores))


def measure_steadiness(video: RawVideo) -> Figures:
    # In turns, since a shared machine's speed drifts.
    turns = [compare_cores(video, turn) for turn in range(CORE_TURNS)]
    passages = [two for two, _, _ in turns]
    gaps = np.concatenate([np.diff(passage.arrivals) for passage in passages])
    identity = rounds(lambda: video.once_through("identity"))
    first, first_of_identity = (min(p.arrivals[0] for p in each) for each in (passages, identity))
    long = video.to_and_fro(STEADY_FRAMES).through("derain", patience=15)
    long_gaps = np.diff(long.arrivals)
    return {
        "two_cores_over_one": float(np.median([two.fps / one for two, one, _ in turns])),
        "two_pipelines_over_one": float(np.median([both / one for _, one, both in turns])),
        "slowest_over_median": float(np.percentile(long_gaps, 99) / np.median(long_gaps)),
        "median_seconds": float(np.median(gaps)),
        "first_frame_seconds": first - first_of_identity,
    }


def speeds(*videos: RawVideo) -> list[float]:
    return [video.once_through("derain").fps for video in videos]


def measure_formats(video: RawVideo) -> Figures:
    cache = json.loads((ROOT / "gst-docs/gst_plugins_cache.json").read_text())
    caps = cache["derain"]["elements"]["derain"]["pad-templates"]["sink"]["caps"]
    figures = {}
    for name in caps.split("format: { ")[1].split(" }")[0].split(", "):
        # In turns with I420, since a shared machine's speed drifts.
        other = video.converted(name)
        pairs = rounds(partial(speeds, other, video), patience=5)
        fps, i420 = np.max(pairs, axis=0)
        figures[name] = {"element": fps, "of_i420": fps / i420}
        if name in Y4M_FORMATS:
            figures[name]["command"] = command_on_y4m(video, name, patience=1)
    return figures


def measure(folder: Path) -> Figures:
    figures: Figures = {"sizes": {}}
    for name, size in SIZES.items():
        print(f"Whole frames at {name}", flush=True)
        video = rainy_video(folder, size)
        figures["sizes"][name] = measure_size(video)
        if name == "1080p":
            figures["steadiness"] = measure_steadiness(video)
            figures["formats"] = measure_formats(video)
    dry = dry_video(folder)
    figures["dry"] = {"light": dry.through("derain").fps, "x264": dry.through(X264).fps}
    return figures
