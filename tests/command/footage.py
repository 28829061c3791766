"""Makes small files as cameras write them, runs the command, and looks into its results."""

import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared" / "data"
MODELS = ROOT / "tests" / "library" / "models"
SOUND = "-f lavfi -i sine=440:r=48000:d=1"
X264 = "-c:v libx264 -preset veryfast -pix_fmt yuv420p"
X265 = "-c:v libx265 -preset ultrafast -x265-params log-level=none"


def picture(size: str = "96x64", seconds: float = 1, rate: int = 25) -> str:
    return f"-f lavfi -i testsrc2=s={size}:r={rate}:d={seconds}"


def run(*command: str | Path, **options: Any) -> bytes:
    result = subprocess.run(command, capture_output=True, timeout=300, **options)
    assert result.returncode == 0, result.stderr.decode()
    return result.stdout


def ffmpeg(arguments: str, output: Path, *inputs: Path) -> Path:
    """Each {} in `arguments` stands for the next of `inputs`."""
    paths = iter(inputs)
    words = [next(paths) if word == "{}" else word for word in arguments.split()]
    run("ffmpeg", "-nostdin", "-v", "error", "-y", *words, output)
    return output


def derain(*arguments: str | Path, status: int = 0, **options: Any) -> str:
    """Returns what it printed on standard error."""
    result = subprocess.run(["derain", *arguments], capture_output=True, timeout=300, **options)
    assert result.returncode == status, result.stderr
    assert result.stdout == b""
    return result.stderr.decode(errors="surrogateescape")


def cleaned(source: Path, *arguments: str | Path) -> Path:
    """Derains into the same kind of file, which must need no warning."""
    output = source.with_name("dry-" + source.name)
    assert derain("--force", *arguments, source, output) == ""
    return output


def listing(folder: Path) -> list[str]:
    return sorted(path.name for path in folder.iterdir())


def probe(path: Path, *arguments: str) -> Any:
    return json.loads(run("ffprobe", "-v", "error", "-of", "json", *arguments, path))


def pixels(path: Path, pixel_format: str = "", stream: int = 0) -> bytes:
    convert = ["-pix_fmt", pixel_format] if pixel_format else []
    return run(
        *["ffmpeg", "-v", "error", "-noautorotate", "-i", path, "-map", f"0:v:{stream}"],
        *[*convert, "-fps_mode", "passthrough", "-f", "rawvideo", "-"],
    )


def exif(path: Path, *tags: str) -> list[str]:
    command = ["exiftool", "-ee3", "-a", "-n", "-s", "-q", "-q", *tags, path]
    return subprocess.run(command, capture_output=True, text=True).stdout.splitlines()


def gps(path: Path) -> list[str]:
    return exif(path, "-GPS*", "--GPSPosition")


MADE_BY = ("encoder", "software", "compatible_brands")
STREAM_FIELDS = (
    "id,codec_type,codec_name,codec_tag_string,width,height,pix_fmt,sample_aspect_ratio,"
    "color_range,color_space,color_transfer,color_primaries,time_base,sample_rate,channels"
)


def facts(path: Path) -> dict[str, Any]:
    """All that must survive, as ffprobe sees it."""
    seen = probe(
        *[path, "-show_chapters", "-show_data_hash", "md5", "-show_entries"],
        f"stream={STREAM_FIELDS}:stream_tags:stream_disposition:stream_side_data:format_tags"
        ":packet=stream_index,pts,data_hash:frame_side_data"
        ":frame=stream_index,best_effort_timestamp,interlaced_frame,top_field_first,width,height",
    )
    streams = seen["streams"]
    for stream in streams:
        stream["frames"], stream["packets"] = [], []
        for key in ("encoder", "ENCODER", "DURATION"):
            stream.setdefault("tags", {}).pop(key, None)
    for item in seen["packets_and_frames"]:
        stream = streams[item.get("stream_index", 0)]
        video = stream["codec_type"] == "video" and not stream["disposition"]["attached_pic"]
        if video and item["type"] == "frame":
            side = item.pop("side_data_list", [])
            item["hdr"] = [d for d in side if "metadata" in d.get("side_data_type", "").lower()]
            item["hdr"].sort(key=str)
            stream["frames"].append(item)
        elif not video and item["type"] == "packet":
            stream["packets"].append((item.get("pts"), item["data_hash"]))
    tags = {key.lower(): value for key, value in seen["format"].get("tags", {}).items()}
    tags = {
        key: value for key, value in tags.items() if key not in MADE_BY and "derain" not in value
    }
    return {"streams": streams, "chapters": seen["chapters"], "tags": tags}


def assert_all_survives(source: Path, output: Path) -> dict[str, Any]:
    before, after = facts(source), facts(output)
    assert any(stream["frames"] for stream in before["streams"])
    for old, new in zip(before["streams"], after["streams"], strict=True):
        assert new == old
    assert after == before
    assert b"derain 0." in output.read_bytes()
    return after


def psnr(first: bytes, second: bytes) -> float:
    difference = np.frombuffer(first, np.uint8).astype(float) - np.frombuffer(second, np.uint8)
    return float(10 * np.log10(255**2 / max(np.mean(difference**2), 1e-6)))
