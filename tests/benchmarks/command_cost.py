"""The command on 1080p rain: its time beside ffmpeg plus the element, and its memory.

meson devenv -C build python3 "$PWD/tests/benchmarks/command_cost.py" [VIDEO] [--json]
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

DEMO = Path(__file__).resolve().parents[2] / "data" / "demo" / "rain.mp4"
FFMPEG = ["ffmpeg", "-nostdin", "-v", "error", "-y"]
KEY_INTERVAL = "30"
# What the command does by default with a dashcam's file, which has no B-frames.
ENCODER = ["-c:v", "libx264", "-preset", "veryfast", "-crf", "18", "-bf", "0", "-g", KEY_INTERVAL]

Command = list[str | Path]


def seconds(command: Command) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True)
    return time.perf_counter() - start


def peak_megabytes(command: Command) -> float:
    """From /proc, since getrusage would count this process's memory too."""
    peak = 0
    with subprocess.Popen(command) as process:
        while process.poll() is None:
            for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
                if line.startswith("VmHWM:"):
                    peak = int(line.split()[1])
            time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return peak / 1024


def pipeline(raw: Path, element: str) -> Command:
    source: Command = ["filesrc", f"location={raw}", f"blocksize={1920 * 1080 * 3 // 2}"]
    rest = f"! rawvideoparse format=i420 width=1920 height=1080 ! {element} ! fakesink"
    return ["gst-launch-1.0", "-q", *source, *rest.split()]


def measure(video: Path, frames: int, repeats: int, folder: Path) -> dict[str, float]:
    short, long, raw, out = (folder / name for name in ("1.mp4", "10.mp4", "raw.yuv", "out.mp4"))
    sources: Command = ["-stream_loop", "-1", "-i", video, "-f", "lavfi", "-i", "sine"]
    shape = f"-map 0:v -map 1:a -vf scale=1920:1080,setpts=N/30/TB -r 30 -t {frames / 30}".split()
    seconds([*FFMPEG, *sources, *shape, "-pix_fmt", "yuv420p", *ENCODER, short])
    seconds([*FFMPEG, "-stream_loop", "9", "-i", short, "-c", "copy", long])
    seconds([*FFMPEG, "-i", short, raw])

    commands: dict[str, Command] = {
        "command": ["derain", "--force", short, out],
        "ffmpeg": [*FFMPEG, "-i", short, *ENCODER, "-c:a", "copy", out],
        "element": pipeline(raw, "derain"),
        "identity": pipeline(raw, "identity"),
    }
    rounds = [{name: seconds(run) for name, run in commands.items()} for _ in range(repeats)]
    best = {name: min(times[name] for times in rounds) for name in commands}
    element = best["element"] - best["identity"]
    memory = [peak_megabytes(["derain", "--force", path, out]) for path in (short, long)]
    return {
        "command_fps": frames / best["command"],
        "command_seconds": best["command"],
        "ffmpeg_seconds": best["ffmpeg"],
        "element_seconds": element,
        "time_ratio": best["command"] / (best["ffmpeg"] + element),
        "megabytes": memory[0],
        "megabytes_ten_times_as_long": memory[1],
        "memory_ratio": memory[1] / memory[0],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("video", nargs="?", type=Path, default=DEMO)
    parser.add_argument("--frames", type=int, default=120)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        figures = measure(arguments.video, arguments.frames, arguments.repeats, Path(folder))
    if arguments.json:
        print(json.dumps(figures))
    else:
        for name, value in figures.items():
            print(f"{name.replace('_', ' '):28} {value:8.2f}")


if __name__ == "__main__":
    main()
