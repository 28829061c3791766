"""Bad input, odd names and interruptions: nothing is lost, and nothing is left half done."""

import os
import random
import resource
import shutil
import signal
import socket
import subprocess
import time

import pytest
from camera_data import find_box, rotate
from footage import (
    SOUND,
    X264,
    X265,
    derain,
    facts,
    ffmpeg,
    listing,
    picture,
    pixels,
    probe,
)


def test_existing_output_needs_force(clip, tmp_path):
    output = tmp_path / "out.mp4"
    output.write_text("precious")
    assert "--force" in derain(clip, output, status=1)
    (tmp_path / "bad.mp4").write_text("not a video")
    derain("--force", tmp_path / "bad.mp4", output, status=1)
    assert output.read_text() == "precious"
    derain("--force", clip, output)
    assert b"derain" in output.read_bytes()


def test_an_input_is_never_overwritten(clip, tmp_path):
    before = clip.read_bytes()
    (tmp_path / "soft.mp4").symlink_to(clip)
    (tmp_path / "hard.mp4").hardlink_to(clip)
    (tmp_path / "other").mkdir()
    namesake = shutil.copy(clip, tmp_path / "other")
    for arguments in (
        [clip, "./in.mp4"],
        [clip, "soft.mp4"],
        ["soft.mp4", clip],
        [clip, "hard.mp4"],
        ["--output-dir", ".", namesake, clip],
    ):
        assert "never overwritten" in derain("--force", *arguments, cwd=tmp_path, status=1)
    with clip.open() as piped:
        assert "never overwritten" in derain("--force", "-", clip, stdin=piped, status=1)
    assert clip.read_bytes() == before


def test_only_regular_files_are_replaced(clip, tmp_path):
    os.mkfifo(tmp_path / "pipe.mp4")
    assert "not a regular file" in derain("--force", clip, tmp_path / "pipe.mp4", status=1)
    assert "directory" in derain("--force", clip, tmp_path, status=1)


def start_writing(folder):
    """A run that has begun its output and waits for more input."""
    command = ["derain", "-", folder / "out.mp4"]
    process = subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    process.stdin.write(b"YUV4MPEG2 W64 H64 F25:1 C420\n" + (b"FRAME\n" + bytes(6144)) * 100)
    process.stdin.flush()
    while not listing(folder) and process.poll() is None:
        time.sleep(0.01)
    assert not (folder / "out.mp4").exists()
    return process


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_interruption_leaves_nothing(number, tmp_path):
    with start_writing(tmp_path) as process:
        process.send_signal(number)
        assert process.wait(60) == -number
    assert listing(tmp_path) == []


def test_output_that_appears_meanwhile_is_not_overwritten(tmp_path):
    with start_writing(tmp_path) as process:
        (tmp_path / "out.mp4").write_text("precious")
        assert b"exists" in process.communicate(timeout=60)[1]
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


@pytest.mark.parametrize("route", ["mp4 mp4", "mp4 mkv", "ts ts", "png png"])
def test_full_disk_leaves_nothing(route, clip, tmp_path):
    first, second = route.split()
    options = "-frames:v 1" if first == "png" else "-c copy"
    source = ffmpeg(f"-i {{}} {options}", tmp_path / f"a.{first}", clip)
    folder = tmp_path / "full"
    folder.mkdir()

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    (line,) = derain(source, folder / f"b.{second}", status=1, preexec_fn=limit).splitlines()
    assert "cannot write" in line and "too large" in line
    assert listing(folder) == []


@pytest.mark.parametrize(
    "name, options",
    [
        ("a.mp4", "-movflags faststart"),
        ("a.mov", "-movflags faststart -c:a pcm_s16le"),
        ("b.mp4", "-movflags frag_keyframe+empty_moov"),
        ("a.ts", ""),
        ("a.mkv", "-c:a flac"),
        ("a.avi", "-c:v mjpeg -pix_fmt yuvj420p -c:a pcm_s16le"),
        ("a.y4m", "-c:v wrapped_avframe"),
    ],
)
def test_recording_cut_off(name, options, tmp_path):
    recipe = f"{picture(seconds=3)} -f lavfi -i sine=d=3 {X264} -g 10 {options}"
    source = ffmpeg(recipe, tmp_path / name)
    data = source.read_bytes()
    source.write_bytes(data[: len(data) * 2 // 3 | 1])
    output = tmp_path / f"dry-{name}"
    said = derain(source, output)
    frames = len(pixels(output, "gray")) // (96 * 64)
    assert 25 < frames == len(pixels(source, "gray")) // (96 * 64) < 75
    assert f"cut off: it ends at {frames / 25:.2f} s, after {frames} frames" in said
    assert float(probe(output, "-show_format")["format"]["duration"]) < 2.7
    if name != "a.ts":
        assert "cut off" not in derain(output, tmp_path / f"again-{name}")


def without_index(whole, path):
    """As a power cut leaves it: no moov, no size for the media, and half a frame at the end."""
    data = bytearray(whole.read_bytes())
    start = find_box(data, "mdat")[0][0]
    data[start : start + 4] = bytes(4)
    last = probe(whole, "-select_streams", "v", "-show_packets")["packets"][-1]
    path.write_bytes(data[: int(last["pos"]) + int(last["size"]) // 2])
    return path


@pytest.mark.parametrize("sound", ["aac -b:a 400k", "pcm_s16le -af volume=0.0002"])
@pytest.mark.parametrize("codec", [f"{X264} -bf 0", f"{X265}:bframes=0"], ids=["h264", "hevc"])
def test_recording_without_its_index(codec, sound, tmp_path):
    noise = "-f lavfi -i anoisesrc=d=2:seed=1"
    whole = ffmpeg(
        f"{picture(seconds=2, rate=30)} {noise} {codec} -c:a {sound}", tmp_path / "a.mov"
    )
    rotate(whole, 180)
    source, output = without_index(whole, tmp_path / "cut.mov"), tmp_path / "out.mov"
    (line,) = derain(source, output, status=1).splitlines()
    assert "cut off before the camera wrote its index" in line and "--like" in line

    said = derain("--like", whole, "--strength=0", "--crf=0", source, output)
    assert "30 a second; not kept: any sound" in said and "at 1.97 s, after 59 frames" in said
    assert pixels(output) == pixels(whole)[: -96 * 64 * 3 // 2]
    assert abs(facts(output)["streams"][0]["side_data_list"][0]["rotation"]) == 180


@pytest.mark.parametrize("codec", [f"{X264} -x264-params ", f"{X265}:"], ids=["h264", "hevc"])
def test_recording_without_its_index_that_describes_itself(codec, tmp_path):
    stream = ffmpeg(f"{picture(rate=30)} {SOUND} {codec}bframes=0 -c:a aac", tmp_path / "a.ts")
    whole = ffmpeg("-i {} -c copy", tmp_path / "a.mp4", stream)
    said = derain(without_index(whole, tmp_path / "cut.mp4"), tmp_path / "out.mp4")
    assert "30 a second" in said and "after 29 frames" in said


def test_damage_in_the_middle(clip, tmp_path):
    data = bytearray(clip.read_bytes())
    packet = probe(clip, "-select_streams", "v", "-show_packets")["packets"][12]
    data[int(packet["pos"]) : int(packet["pos"]) + 8] = b"\xff" * 8
    clip.write_bytes(data)
    output = tmp_path / "out.mp4"
    assert "damaged near 0." in derain(clip, output)
    before, after = (facts(path)["streams"] for path in (clip, output))
    assert after == before
    assert len(after[0]["frames"]) == 24


def test_unreadable_input_gets_one_line(tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "noise.mp4").write_bytes(random.Random(1).randbytes(50000))
    (tmp_path / "folder.mp4").mkdir()
    (tmp_path / "huge.y4m").write_text("YUV4MPEG2 W9000 H9000 F25:1 C420\nFRAME\n")
    ffmpeg(SOUND, tmp_path / "sound.mp4")
    causes = {
        "empty.mp4": "empty",
        "noise.mp4": "not a video or photo",
        "folder.mp4": "directory",
        "huge.y4m": "9000x9000 are past the limit",
        "sound.mp4": "no video",
        "gone.mp4": "No such file",
    }
    for name, cause in causes.items():
        (line,) = derain(name, "out.mp4", cwd=tmp_path, status=1).splitlines()
        assert line.startswith(f"derain: {name}: ") and cause in line
    assert len(derain("two\nlines", "out.mp4", cwd=tmp_path, status=1).splitlines()) == 1
    assert len(listing(tmp_path)) == 5


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_names_are_just_names(locale, clip, tmp_path):
    names = [
        "a b.mp4",
        "12:30:00.mp4",
        "concat:x|y.mp4",
        "pipe:0",
        "%03d.mp4",
        "%s%n.mp4",
        "-f.mp4",
    ]
    names += ["дождь 雨 مطر.mp4", os.fsdecode(b"caf\xe9.mp4"), "n" * 251 + ".mp4"]
    for name in names:
        shutil.copy(clip, tmp_path / name)
    ffmpeg("-i {} -frames:v 1", tmp_path / "a.jpg", clip).rename(tmp_path / "%d.jpg")
    environment = {**os.environ, "LC_ALL": locale}
    derain("--output-dir", "file:é", "--", *names, "%d.jpg", cwd=tmp_path, env=environment)
    assert listing(tmp_path / "file:é") == sorted([*names, "%d.jpg"])


def test_no_input_reaches_the_network_or_another_file(clip, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        playlists = {
            "a.m3u8": f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n#EXT-X-ENDLIST\n",
            "a.mp4": "ffconcat version 1.0\nfile in.mp4\n",
        }
        for name, text in playlists.items():
            (tmp_path / name).write_text(text)
        for name in (*playlists, address):
            assert len(derain(name, "out.mp4", cwd=tmp_path, status=1).splitlines()) == 1
        derain(clip, address, cwd=tmp_path, status=1)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize("kind", ["mp4", "ts", "mkv", "avi", "jpg", "png", "webp"])
def test_random_damage_never_crashes(kind, clip, tmp_path):
    options = "-frames:v 1" if kind in ("jpg", "png", "webp") else "-t 0.3 -c copy"
    data = ffmpeg(f"-i {{}} {options}", tmp_path / f"whole.{kind}", clip).read_bytes()
    chance = random.Random(kind)
    paths = [tmp_path / f"{i}.{kind}" for i in range(int(os.environ.get("DERAIN_TEST_ROUNDS", 12)))]
    for path in paths:
        damaged = bytearray(data)
        for _ in range(chance.choice([2, 10, 50])):
            damaged[chance.randrange(len(data))] = chance.choice([0, 255, chance.randrange(256)])
        path.write_bytes(damaged)
    result = subprocess.run(["derain", "-d", tmp_path / "dry", *paths], capture_output=True)
    assert result.returncode in (0, 1), result.stderr
    assert all(line.startswith(b"derain: ") for line in result.stderr.splitlines())
    assert b"derain: %d done" % len(listing(tmp_path / "dry")) in result.stderr
