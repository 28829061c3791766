"""Everything but the rain comes through, when the container stays the same."""

import itertools
import os
import random
import shutil
import struct

import pytest
from camera_data import (
    add_data_track,
    add_hidden_gps,
    add_novatek,
    box,
    boxes,
    chunk_offset_fields,
    edit_box,
    find_box,
    gpmf_fix,
    novatek_block,
    novatek_blocks,
    rotate,
    ts_packets,
    viofo_fix,
)
from footage import (
    MODELS,
    SHARED,
    SOUND,
    X264,
    X265,
    assert_all_survives,
    cleaned,
    derain,
    exif,
    facts,
    ffmpeg,
    gps,
    picture,
    pixels,
    probe,
    run,
)

CAMERA_FILES = sorted((SHARED / "camera-files").glob("*"))
UNEVEN = "-vf settb=1/90000,setpts=N*3000+mod(N*N*37\\,1400) -enc_time_base 1:90000"
UNEVEN += " -fps_mode passthrough"
HDR10 = (
    ":master-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,50)"
    ":max-cll=1000,400:colorprim=bt2020:transfer=smpte2084:colormatrix=bt2020nc"
)
PLACE = "-metadata creation_time=2024-03-11T08:07:00Z -metadata location=+52.5000+013.4000/"
BOTH = f"{picture()} {SOUND}"

KINDS = {
    "dashcam.mp4": f"{BOTH} {X264} -bf 0 -pix_fmt yuvj420p -use_editlist 0 {PLACE}",
    "no-edit-list.mp4": f"{BOTH} {X264} -bf 1 -use_editlist 0",
    "negative-offsets.mp4": f"{BOTH} {X264} -movflags negative_cts_offsets+faststart",
    "late-sound.mp4": f"{picture()} -itsoffset 0.3 {SOUND} {X264} -bf 1",
    "late-picture.mp4": f"-itsoffset 0.4 {picture()} {SOUND} {X264} -fps_mode passthrough",
    "uneven.mp4": f"{BOTH} {X264} {UNEVEN}",
    "hdr.mp4": f"{BOTH} -pix_fmt yuv420p10le {X265}{HDR10} -tag:v hvc1",
    "odd-hdr.mp4": f"{BOTH} -pix_fmt yuv420p10le {X265}{HDR10.replace('10000000', '1000')}",
    "camcorder.mov": f"{BOTH} {X264} -c:a pcm_s16le -timecode 01:02:03:04 -aspect 16:9",
    "editor.mov": f"{BOTH} -c:v prores_ks -profile:v 3 -c:a pcm_s24le",
    "fragmented.mp4": f"{BOTH} {X264} -bf 0 -movflags frag_keyframe+delay_moov",
    "dashcam.ts": f"{BOTH} {X264} -bf 0 -c:a aac",
    "hevc.ts": f"{BOTH} {X265} -c:a aac",
    "broadcast.ts": f"{BOTH} -c:v mpeg2video -bf 2",
    "interlaced.mts": f"{BOTH} {X264} -vf setfield=tff -flags +ildct+ilme -c:a ac3",
    "old-camera.avi": f"{BOTH} -c:v mjpeg -pix_fmt yuvj422p -c:a pcm_s16le",
    "mpeg4.avi": f"{BOTH} -c:v mpeg4 -c:a pcm_s16le",
    "uneven.mkv": f"{BOTH} {X264} {UNEVEN} -c:a flac {PLACE}",
    "web.webm": f"{BOTH} -c:v libvpx-vp9 -cpu-used 5 -c:a libvorbis",
    "raw.h264": f"{picture()} {X264}",
}


@pytest.mark.parametrize("name", KINDS)
def test_camera_like_file(name, tmp_path):
    source = ffmpeg(KINDS[name], tmp_path / name)
    assert_all_survives(source, cleaned(source))


@pytest.mark.skipif(not CAMERA_FILES, reason="../shared/data/camera-files is not here")
@pytest.mark.parametrize("original", CAMERA_FILES or [None], ids=lambda path: path and path.name)
def test_real_camera_file(original, tmp_path):
    source = shutil.copy(original, tmp_path / original.name)
    output = cleaned(source, *([] if source.suffix == ".avi" else ["--preset", "ultrafast"]))
    assert_all_survives(source, output)
    tags = ("-GPS*", "-DateTimeOriginal", "-CreateDate", "-Make", "-Model", "-Rotation")
    assert exif(output, *tags) == exif(source, *tags)
    if "ligogps" in source.name:
        data = source.read_bytes()
        assert output.read_bytes().endswith(data[find_box(data, "moov")[0][1] :])


@pytest.mark.parametrize("lookahead", "01")
def test_uneven_times_and_late_sound(lookahead, tmp_path):
    recipe = f"{picture()} -itsoffset 0.25 {SOUND} {X264} {UNEVEN}"
    source = ffmpeg(recipe, tmp_path / "in.mp4")
    video, sound = assert_all_survives(source, cleaned(source, "--lookahead", lookahead))["streams"]
    times = [frame["best_effort_timestamp"] for frame in video["frames"]]
    assert len({b - a for a, b in itertools.pairwise(times)}) > 5
    assert sound["packets"][0][0] > 0


def test_trimmed_recording_keeps_its_hidden_frames(clip, tmp_path):
    source = ffmpeg("-ss 0.25 -i {} -c copy", tmp_path / "trimmed.mp4", clip)
    output = cleaned(source)
    video = assert_all_survives(source, output)["streams"][0]
    assert len(video["frames"]) < 25
    assert probe(output, "-show_streams")["streams"][0]["nb_frames"] == "25"


def test_edit_list_with_several_parts(tmp_path):
    clip = ffmpeg(f"{BOTH} {X264} -g 10 -bf 0 -movie_timescale 1000", tmp_path / "in.mp4")
    edits = struct.pack(">4xI" + "IiI" * 2, 2, 200, 0, 1 << 16, 320, 7680, 1 << 16)
    clip.write_bytes(edit_box(clip.read_bytes(), "moov/trak/edts/elst", lambda _: edits))
    output = cleaned(clip)
    assert len(assert_all_survives(clip, output)["streams"][0]["frames"]) == 13
    assert edits in output.read_bytes()


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_rotation(degrees, clip):
    rotate(clip, degrees)
    video = assert_all_survives(clip, cleaned(clip))["streams"][0]
    assert -video["side_data_list"][0]["rotation"] % 360 == degrees


@pytest.mark.parametrize("name, text", [("in.mp4", "mov_text"), ("in.mkv", "srt")])
def test_subtitles_chapters_and_a_rear_camera(name, text, tmp_path):
    words, chapters = tmp_path / "words.srt", tmp_path / "chapters.txt"
    words.write_text("1\n00:00:00,200 --> 00:00:00,700\n48 km/h, Straße\n")
    chapters.write_text(";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/10\nSTART=0\nEND=9\ntitle=Bump\n")
    recipe = f"{BOTH} {picture('64x48', rate=10)} -i {{}} -i {{}} -map 0 -map 1 -map 2 -map 3"
    source = ffmpeg(f"{recipe} {X264} -c:a ac3 -c:s {text}", tmp_path / name, words, chapters)
    output = cleaned(source, "--model", MODELS / "darken.onnx")
    assert assert_all_survives(source, output)["chapters"][0]["tags"]["title"] == "Bump"
    for camera in (0, 1):
        before, after = pixels(source, "gray", camera), pixels(output, "gray", camera)
        assert sum(after) < sum(before) - 2 * len(before)


def test_gopro_telemetry(clip):
    add_data_track(clip, b"gpmd", [gpmf_fix(52 + i / 100) for i in range(4)])
    output = cleaned(clip)
    assert len(assert_all_survives(clip, output)["streams"][2]["packets"]) == 4
    assert gps(output) == gps(clip)
    assert [line.split()[-1] for line in exif(output, "-GPSLatitude")][:2] == ["52", "52.01"]


def test_tracks_and_boxes_that_libav_does_not_know(clip):
    add_data_track(clip, b"mebx", [b"first", b"second"])
    maker = box(b"FIRM", b"HD8.01.02")
    data = edit_box(clip.read_bytes(), "moov/udta", lambda body: body + maker)
    clip.write_bytes(data + box(b"uuid", bytes(range(40))))
    output = cleaned(clip)
    assert assert_all_survives(clip, output)["streams"][2]["codec_tag_string"] == "mebx"
    assert maker in output.read_bytes()
    assert output.read_bytes().endswith(box(b"uuid", bytes(range(40))))


@pytest.mark.parametrize("layout", ["0", "faststart", "frag_keyframe+delay_moov"])
def test_data_after_the_last_box(layout, clip, tmp_path):
    source = ffmpeg(f"-i {{}} -c copy -movflags {layout}", tmp_path / "ligo.mp4", clip)
    trailer = bytes(99) + b"SKIPLIGOGPSINFO N:48.1 W:002.1####" + struct.pack(">I", 38)
    source.write_bytes(source.read_bytes() + trailer)
    assert cleaned(source).read_bytes().endswith(trailer)


def test_index_stays_in_front(clip, tmp_path):
    source = ffmpeg("-i {} -c copy -movflags faststart", tmp_path / "web.mp4", clip)
    kinds = [kind for kind, _, _ in boxes(cleaned(source).read_bytes())]
    assert kinds.index(b"moov") < kinds.index(b"mdat")


def test_sound_stays_beside_its_pictures(tmp_path):
    source = ffmpeg(f"{picture(seconds=6)} -f lavfi -i sine=d=6 {X264}", tmp_path / "in.mp4")
    packets = probe(cleaned(source), "-show_entries", "packet=pts_time,pos")["packets"]
    times = [float(p["pts_time"]) for p in sorted(packets, key=lambda p: int(p["pos"]))]
    assert max(abs(b - a) for a, b in itertools.pairwise(times)) < 0.5


def test_novatek_gps(clip):
    blocks = [novatek_block(viofo_fix(second)) for second in range(5)]
    add_novatek(clip, blocks)
    output = cleaned(clip)
    assert_all_survives(clip, output)
    assert novatek_blocks(output) == blocks
    assert len(exif(output, "-GPSLatitude")) == 5
    assert gps(output) == gps(clip)


def test_novatek_blocks_of_unknown_layout(clip):
    blocks = [novatek_block(random.Random(seed).randbytes(999), 1024) for seed in range(3)]
    add_novatek(clip, blocks, lambda entries: [entries[0], (0, 0), entries[2]])
    output = cleaned(clip)
    assert novatek_blocks(output) == [blocks[0], b"", blocks[2]]
    assert blocks[1] in output.read_bytes()


@pytest.mark.parametrize("tail", [[], [(0xFFFFFF00, 0xFFFFFFFF)], [(100, 4096)]])
def test_damaged_novatek_index(tail, clip, tmp_path):
    blocks = [novatek_block(viofo_fix(second)) for second in range(3)]
    add_novatek(clip, blocks, lambda entries: entries[:2] + tail)
    output = tmp_path / "out.mp4"
    assert "GPS index is damaged" in derain(clip, output)
    assert novatek_blocks(output) == blocks[:2]
    assert blocks[2] in output.read_bytes()


@pytest.mark.parametrize("codec", ["h264", "hevc"])
def test_gps_that_no_table_of_a_transport_stream_lists(codec, clip, tmp_path):
    source = ffmpeg("-i {} -c copy", tmp_path / "in.ts", clip)
    add_hidden_gps(source)
    output = cleaned(source, "--codec", codec)
    assert len(exif(output, "-GPSLatitude")) == 3
    assert gps(output) == gps(source)
    for pid in (0x101, 0x300):
        assert ts_packets(output, pid) == ts_packets(source, pid)

    seen = probe(output, "-show_programs")["programs"][0]
    assert seen["streams"][0]["codec_name"] == codec
    assert "derain" in seen["tags"]["service_provider"]
    video = ts_packets(output, 0x100)
    counters = [packet[3] & 15 for packet in video if packet[3] & 0x10]
    assert counters == [i & 15 for i in range(len(counters))]

    def clock(packets):
        return [p[6:12] for p in packets if p[3] & 0x20 and p[4] and p[5] & 0x10]

    assert clock(video) == clock(ts_packets(source, 0x100)) != []


def test_camera_data_beside_each_picture(clip, tmp_path):
    mark = "17ee8c60-f84d-11d9-8cd6-0800200c9a66+speed-48"
    source = ffmpeg(
        f"-i {{}} -c copy -bsf:v h264_metadata=sei_user_data={mark}", tmp_path / "a.mp4", clip
    )
    count = source.read_bytes().count(b"speed-48")
    assert count > 0
    for codec in ("h264", "hevc"):
        assert cleaned(source, "--codec", codec).read_bytes().count(b"speed-48") == count
    assert "not kept: the data beside" in derain("--codec", "vp9", source, tmp_path / "b.mp4")


def test_joined_recordings_that_change_size(tmp_path):
    sizes = ("96x64", "64x48")
    parts = [ffmpeg(f"{picture(s)} {SOUND} {X264} -c:a aac", tmp_path / f"{s}.ts") for s in sizes]
    source = tmp_path / "joined.ts"
    source.write_bytes(b"".join(part.read_bytes() for part in parts))
    frames = assert_all_survives(source, cleaned(source))["streams"][0]["frames"]
    assert [frame["width"] for frame in frames] == [96] * 25 + [64] * 25

    remuxed = tmp_path / "joined.mp4"
    assert "clock goes back" in derain(source, remuxed)
    video = facts(cleaned(remuxed))["streams"][0]
    assert video["frames"] == facts(remuxed)["streams"][0]["frames"]
    assert [frame["width"] for frame in video["frames"]] == [96] * 25 + [64] * 25


@pytest.mark.slow
def test_output_that_grows_past_4_gb(clip, tmp_path):
    """The input just fits 32-bit sizes and offsets, by a hole before its media."""
    data = bytearray(clip.read_bytes())
    ((start, end),) = find_box(data, "mdat")
    hole = 2**32 - 1 - end
    for field in list(chunk_offset_fields(data)):
        struct.pack_into(">I", data, field, struct.unpack_from(">I", data, field)[0] + hole)
    struct.pack_into(">I", data, start, end - start + hole)
    source = tmp_path / "large.mp4"
    with source.open("wb") as file:
        file.write(data[: start + 8])
        file.seek(hole, os.SEEK_CUR)
        file.write(data[start + 8 :])
    output = cleaned(source, "--crf", "0", "--strength", "0")
    try:
        assert output.stat().st_size > 2**32 + 10000
        assert facts(output) == facts(clip)
        assert pixels(output) == pixels(clip)
    finally:
        output.unlink()


def test_tag_and_file_time(clip):
    os.utime(clip, (1_700_000_000, 1_700_000_000))
    output = cleaned(clip, "--strength", "0.5", "--network", "full", "--crf", "20")
    tag = probe(output, "-show_format")["format"]["tags"]["encoder"]
    assert tag.split()[:2] == run("derain", "--version").decode().split()[:2]
    assert {"network=full", "strength=0.5", "crf=20"} <= set(tag.split())
    assert output.stat().st_mtime == 1_700_000_000
