import itertools
import struct

import pytest
from footage import MODELS, cleaned, derain, exif, ffmpeg, picture, pixels, psnr, run

KINDS = ["jpg", "png", "webp"]
TAGS = ("-Orientation", "-EXIF:Make", "-DateTimeOriginal", "-EXIF:GPS*", "-XMP:Title")


def photo(path, options=""):
    return ffmpeg(f"{picture()} -vf scale=97:65,gblur=sigma=2 -frames:v 1 {options}", path)


@pytest.fixture(scope="module")
def tagged(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    profile = folder / "profile.icc"
    header = struct.pack(">I4xI4s4s4s12x4s", 132, 2 << 24, b"mntr", b"RGB ", b"XYZ ", b"acsp")
    profile.write_bytes(header.ljust(132, b"\0"))
    paths = {kind: photo(folder / f"in.{kind}") for kind in KINDS}
    run(
        *["exiftool", "-n", "-Orientation=6", "-Make=Kamera", "-GPSLatitude=52.5"],
        *["-DateTimeOriginal=2024:03:11 08:07:00", "-XMP:Title=Дождь", f"-ICC_Profile<={profile}"],
        *paths.values(),
    )
    return paths, profile.read_bytes()


@pytest.mark.parametrize("first, second", list(itertools.product(KINDS, KINDS)))
def test_orientation_exif_xmp_and_profile(first, second, tagged, tmp_path):
    source, output = tagged[0][first], tmp_path / f"out.{second}"
    said = derain("--strength", "0", source, output)
    assert said == "" or first != second
    assert sorted(exif(output, *TAGS)) == sorted(exif(source, *TAGS))
    assert exif(output, "-Orientation")[0].endswith("6")
    assert run("exiftool", "-b", "-ICC_Profile", output) == tagged[1]
    assert "derain 0." in "".join(exif(output, "-Comment", "-Processing"))
    assert psnr(pixels(output, "rgb24"), pixels(source, "rgb24")) > 31  # a rainbow in 4:2:0


@pytest.mark.parametrize("kind", KINDS)
def test_photos_are_filtered(kind, tmp_path):
    source = photo(tmp_path / f"in.{kind}")
    before = pixels(source, "gray")
    after = pixels(cleaned(source, "--model", MODELS / "darken.onnx"), "gray")
    assert sum(after) < sum(before) - 2 * len(before)


@pytest.mark.parametrize("layout", ["rgba", "rgb48be", "rgba64be", "gray16be", "ya8", "pal8"])
def test_png_keeps_depth_and_transparency(layout, tmp_path):
    fade = "format=gbrap16le,geq=r=X*601:g=Y*907:b=X*Y*9:a=X*650"
    source = ffmpeg(f"{picture()} -vf {fade} -frames:v 1 -pix_fmt {layout}", tmp_path / "in.png")
    wide = "rgba" if layout == "pal8" else ""
    assert pixels(cleaned(source, "--strength", "0"), wide) == pixels(source, wide)
    output = cleaned(source, "--model", MODELS / "darken.onnx")
    assert pixels(output, "rgba")[3::4] == pixels(source, "rgba")[3::4]
    assert pixels(output, "rgba") != pixels(source, "rgba")


def test_lossless_webp_stays_lossless(tmp_path):
    source = photo(tmp_path / "in.webp", "-pix_fmt bgra -lossless 1")
    assert pixels(cleaned(source, "--strength", "0")) == pixels(source)


def test_lost_transparency_is_named(tmp_path):
    source = photo(tmp_path / "in.png", "-pix_fmt rgba")
    assert "not kept: transparency" in derain(source, tmp_path / "out.jpg")


def test_pictures_after_a_jpeg_stay_reachable(tmp_path):
    source = photo(tmp_path / "in.jpg", "-q:v 20")
    main = second = source.read_bytes()
    size = len(main) + 2 + 2 + 4 + 26 + 32
    directory = b"MM\0*" + struct.pack(">IHHHIII", 8, 1, 0xB002, 7, 32, 26, 0)
    entries = struct.pack(">III4xIII4x", 0x030000, size, 0, 0x010001, len(second), size - 10)
    segment = b"\xff\xe2" + struct.pack(">H", 64) + b"MPF\0" + directory + entries
    source.write_bytes(main[:2] + segment + main[2:] + second)
    assert run("exiftool", "-b", "-PreviewImage", source) == second
    assert run("exiftool", "-b", "-PreviewImage", cleaned(source)) == second
    assert "bytes after the picture" in derain(source, tmp_path / "out.png")


def test_what_cannot_be_a_photo(clip, tmp_path):
    assert "not a JPEG, PNG or WebP" in derain(clip, tmp_path / "a.jpg", status=1)
    animation = ffmpeg(f"{picture()} -f apng", tmp_path / "moving.png")
    assert "animated" in derain(animation, tmp_path / "b.png", status=1)
    wide = ffmpeg(f"{picture()} -s 8194x2 -frames:v 1", tmp_path / "wide.png")
    assert "8194x2 are past the limit" in derain(wide, tmp_path / "c.png", status=1)


@pytest.mark.parametrize("kind", KINDS)
def test_cut_off_photo(kind, tmp_path):
    source = photo(tmp_path / f"in.{kind}")
    source.write_bytes(source.read_bytes()[:-100])
    assert "cut off" in derain(source, tmp_path / f"out.{kind}", status=int(kind != "jpg"))
