"""Other containers and codecs, pipes, and the pixels themselves."""

import json
import os

import pytest
from camera_data import (
    add_data_track,
    add_hidden_gps,
    add_novatek,
    gpmf_fix,
    novatek_block,
    rotate,
    viofo_fix,
)
from footage import (
    MODELS,
    ROOT,
    SOUND,
    X264,
    X265,
    cleaned,
    derain,
    facts,
    ffmpeg,
    picture,
    pixels,
    probe,
    psnr,
    run,
)

DEMO = ROOT / "data" / "demo" / "rain.mp4"


def times(path, selection):
    seen = probe(path, "-select_streams", selection, "-show_entries", "packet=pts_time")
    return sorted(float(packet["pts_time"]) for packet in seen["packets"])


@pytest.mark.parametrize("route", ["mp4 mkv", "mp4 ts", "mkv mp4", "ts mp4", "ts mkv", "mp4 mov"])
def test_other_container_keeps_times_and_sound(route, tmp_path):
    first, second = route.split()
    source = ffmpeg(f"{picture()} -itsoffset 0.2 {SOUND} {X264} -c:a ac3", tmp_path / f"a.{first}")
    output = tmp_path / f"b.{second}"
    assert derain(source, output) == ""
    # MPEG-TS has no time before zero in which to decode the first frames.
    delay = times(output, "v")[0] - times(source, "v")[0] if second == "ts" else 0
    for stream in "va":
        expected = [time + delay for time in times(source, stream)]
        assert times(output, stream) == pytest.approx(expected, abs=0.0011)
    before, after = (facts(path)["streams"][1]["packets"] for path in (source, output))
    assert [digest for _, digest in after] == [digest for _, digest in before]


@pytest.mark.parametrize("name, codec", [("a.h264", X264), ("a.hevc", X265)], ids=["h264", "hevc"])
@pytest.mark.parametrize("rate", [10, 50])
def test_raw_stream_keeps_its_rate(name, codec, rate, tmp_path):
    source = ffmpeg(f"{picture(seconds=60 / rate, rate=rate)} {codec}", tmp_path / name)
    assert derain(source, tmp_path / "out.mp4") == ""
    assert times(tmp_path / "out.mp4", "v") == pytest.approx([i / rate for i in range(60)])


@pytest.mark.parametrize("sound", ["pcm_s16le", "pcm_mulaw"])
def test_sound_of_an_avi_reaches_an_mp4(sound, tmp_path):
    source = ffmpeg(f"{picture()} {SOUND} -c:v mjpeg -c:a {sound}", tmp_path / "in.avi")
    assert "not kept" not in derain(source, tmp_path / "out.mp4")
    before, after = (
        ffmpeg("-i {} -vn -c copy -map 0:a -f data", path.with_suffix(".raw"), path).read_bytes()
        for path in (source, tmp_path / "out.mp4")
    )
    assert after == before


def test_what_the_container_cannot_hold_is_named(tmp_path):
    recipe = f"{picture()} {SOUND} {X264} -metadata location=+52.5000+013.4000/"
    source = ffmpeg(recipe, tmp_path / "in.mp4")
    rotate(source, 90)
    add_novatek(source, [novatek_block(viofo_fix(0))])
    add_data_track(source, b"gpmd", [gpmf_fix(52)])
    source.write_bytes(source.read_bytes() + bytes(8) + b"LIGOGPSINFO")
    said = derain(source, tmp_path / "out.y4m")
    for loss in ("audio stream 1", "gpmd", "rotation", "Novatek GPS", "19 bytes after", "location"):
        assert loss in said
    said = derain(source, tmp_path / "out.mkv")
    assert "gpmd" in said and "Novatek" in said
    assert "audio" not in said and "location" not in said


def test_gps_chunks_of_an_avi_are_named(tmp_path):
    source = ffmpeg(f"{picture()} -c:v mjpeg", tmp_path / "in.avi")
    body = source.read_bytes()[8:] + b"gps0\4\0\0\0N52E"
    source.write_bytes(b"RIFF" + len(body).to_bytes(4, "little") + body + b"more GPS data")
    said = derain(source, tmp_path / "out.avi")
    assert "'gps0' chunk" in said and "13 bytes after" in said


def test_hidden_gps_of_a_transport_stream_is_named(clip, tmp_path):
    source = ffmpeg("-i {} -c copy", tmp_path / "in.ts", clip)
    add_hidden_gps(source)
    assert "not kept" in derain(source, tmp_path / "out.mkv")


@pytest.mark.parametrize(
    "codec, name",
    [("hevc", "a.mp4"), ("av1", "a.mp4"), ("vp9", "a.mp4"), ("mjpeg", "a.mov"), ("ffv1", "a.mkv")],
)
def test_codec(codec, name, clip, tmp_path):
    output = tmp_path / name
    derain("--codec", codec, "--strength", "0", clip, output)
    video = facts(output)["streams"][0]
    assert (video["codec_name"], len(video["frames"])) == (codec, 25)
    assert psnr(pixels(output, "gray"), pixels(clip, "gray")) > 36


def test_codec_that_the_container_cannot_hold(clip, tmp_path):
    assert "h264 video becomes vp9" in derain(clip, tmp_path / "a.webm")
    assert "cannot hold hevc" in derain("--codec", "hevc", clip, tmp_path / "b.webm", status=1)


def test_crf_and_preset(clip):
    assert b"crf=30.0" in cleaned(clip, "--crf", "30").read_bytes()
    assert b"subme=0" in cleaned(clip, "--preset", "ultrafast").read_bytes()
    assert pixels(cleaned(clip, "--crf", "0", "--strength", "0")) == pixels(clip)


@pytest.fixture(scope="module")
def rain(tmp_path_factory):
    path = tmp_path_factory.mktemp("rain") / "rain.y4m"
    return ffmpeg("-i {} -vf crop=480:272 -frames:v 10 -pix_fmt yuv420p", path, DEMO)


def test_rain_level_over_time(tmp_path):
    """A second of a still, dry picture, and then two of rain."""
    graph = "[0]crop=640:360,trim=end=2,setsar=1[wet];[1][wet]concat"
    recipe = f"-i {{}} -f lavfi -i smptebars=s=640x360:r=30:d=1 -filter_complex {graph}"
    source = ffmpeg(f"{recipe} -pix_fmt yuv420p", tmp_path / "in.y4m", DEMO)
    (file,) = json.loads(run("derain", "--json", source, tmp_path / "out.y4m"))["files"]
    (track,) = file["tracks"]
    dry, _, wet = (second["level"] for second in track["rain_level"])
    assert dry == 0 < wet <= 1
    assert 30 < track["rainy_frames"] <= 60


def test_default_quality(rain, tmp_path):
    derain(rain, tmp_path / "out.mp4")
    assert psnr(pixels(tmp_path / "out.mp4"), pixels(cleaned(rain))) > 40


@pytest.mark.parametrize(
    "settings",
    [
        "strength=1",
        "lookahead=0 strength=0.5 stages=2",
        "network=full detail-recovery=false",
        "view=split",
        "view=rain",
        "view=attention",
        f"model={MODELS / 'references.onnx'}",
    ],
    ids=lambda settings: settings[:20],
)
def test_y4m_pixels_equal_the_elements(settings, rain, tmp_path):
    flags = [f"--{setting}" for setting in settings.split()]
    piped = tmp_path / "piped.y4m"
    piped.write_bytes(run("derain", *flags, "-", "-", input=rain.read_bytes()))
    element = tmp_path / "element.yuv"
    run(
        *["gst-launch-1.0", "-q", "filesrc", f"location={rain}", "!", "y4mdec", "!", "derain"],
        *[*settings.split(), "!", "filesink", f"location={element}"],
    )
    assert pixels(piped) == element.read_bytes() != pixels(rain)


@pytest.mark.parametrize(
    "layout", ["yuv422p10le", "yuv444p", "gray", "yuv420p12le", "yuv411p", "yuva420p", "gbrp16le"]
)
def test_pixel_formats_keep_their_depth(layout, tmp_path):
    recipe = f"{picture(seconds=0.12)} -vf scale=100:50 -pix_fmt {layout} -c:v ffv1"
    source = ffmpeg(recipe, tmp_path / "in.mkv")
    assert pixels(cleaned(source, "--strength", "0")) == pixels(source)
    output = cleaned(source, "--model", MODELS / "darken.onnx")
    assert facts(output)["streams"][0]["pix_fmt"] == layout
    assert 20 < psnr(pixels(output, "gray"), pixels(source, "gray")) < 45


@pytest.mark.parametrize("size", ["1x1", "17x9", "481x321"])
def test_odd_sizes(size, tmp_path):
    source = ffmpeg(f"{picture(seconds=0.12)} -s {size} -pix_fmt yuv420p", tmp_path / "in.y4m")
    assert len(pixels(cleaned(source))) == len(pixels(source))
    derain(source, tmp_path / "out.mp4")
    video = facts(tmp_path / "out.mp4")["streams"][0]
    assert (f"{video['width']}x{video['height']}", len(video["frames"])) == (size, 3)


def test_threads_and_processors_do_not_change_the_pixels(rain):
    expected = cleaned(rain).read_bytes()
    assert cleaned(rain, "--threads", "7").read_bytes() == expected
    last = str(max(os.sched_getaffinity(0)))
    assert run("taskset", "-c", last, "derain", rain, "-") == expected
