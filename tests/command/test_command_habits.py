"""Batches, reports, help, and files shared out by GNU parallel."""

import contextlib
import json
import os
import pty
import re
import shutil
import subprocess

import pytest
from footage import MODELS, ROOT, X264, derain, ffmpeg, listing, picture, pixels, run

PAGE = ROOT / "gst-docs" / "command.md"


def test_batch_carries_on_and_resumes(clip, tmp_path):
    bad, last = tmp_path / "bad.mp4", shutil.copy(clip, tmp_path / "LAST.LRV")
    bad.write_text("not a video")
    folder = tmp_path / "new" / "dry"
    said = derain("--output-dir", folder, clip, bad, last, status=1).splitlines()
    assert str(bad) in said[0]
    assert said[1:] == ["derain: 2 done, 0 skipped, 1 failed"]
    assert listing(folder) == ["LAST.LRV", "in.mp4"]

    first = (folder / "in.mp4").stat().st_ino
    shutil.copy(clip, bad)
    said = derain("--output-dir", folder, "--skip-existing", clip, bad, last)
    assert said == "derain: 1 done, 2 skipped, 0 failed\n"
    assert (folder / "in.mp4").stat().st_ino == first


@pytest.mark.parametrize("flag", ["--force", "--skip-existing"])
def test_two_inputs_of_one_name(flag, clip, tmp_path):
    (tmp_path / "rear").mkdir()
    rear = shutil.copy(clip, tmp_path / "rear")
    said = derain(flag, "--output-dir", tmp_path / "dry", clip, rear, status=1)
    assert "is already the output of" in said


def test_json(tmp_path):
    source = ffmpeg(f"{picture(seconds=2.4)} {X264}", tmp_path / 'a "b" \\ é.mp4')
    command = ["derain", "--json", "--output-dir", tmp_path / "dry", source, tmp_path / "gone.mp4"]
    result = subprocess.run(command, capture_output=True)
    done, failed = json.loads(result.stdout)["files"]
    assert (done["input"], done["status"], done["frames"]) == (str(source), "done", 60)
    assert done["fps"] == pytest.approx(60 / done["seconds"], rel=0.1)
    (track,) = done["tracks"]
    assert (track["width"], track["duration"], track["encoder"]) == (96, 2.4, "libx264")
    assert [level["time"] for level in track["rain_level"]] == [0, 1, 2]
    assert (failed["status"], result.returncode) == ("failed", 1)
    assert "No such file" in failed["error"]


def test_progress_on_a_terminal(clip, tmp_path):
    ours, theirs = pty.openpty()
    subprocess.run(["derain", clip, tmp_path / "out.mp4"], stderr=theirs, check=True)
    refusal = subprocess.run(["derain", clip, "-"], stdout=theirs, stderr=subprocess.PIPE)
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError):
        while part := os.read(ours, 4096):
            shown += part
    os.close(ours)
    assert re.search(rb"\[[#-]{20}\] +\d+%  \d+:\d\d:\d\d left  [\d.]+ fps  in.mp4", shown)
    assert shown.endswith(b"\r\x1b[K")
    assert b"terminal" in refusal.stderr


def test_every_flag_is_in_the_man_page_and_the_manual():
    usage = run("derain", "--help").decode()
    assert "derain in.mp4 out.mp4" in usage
    flags = set(re.findall(r"--[a-z][a-z-]+", usage))
    assert len(flags) > 15
    man = (ROOT / "src" / "cli" / "derain.1.in").read_text().replace("\\-", "-")
    for text in (man, PAGE.read_text()):
        assert flags <= set(re.findall(r"--[a-z][a-z-]+", text))


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("", "give an input and an output"),
        ("a b c", "give an input and an output"),
        ("--colour a b", "--colour"),
        ("--strength 2 a b", "from 0 to 1"),
        ("--strength nan a b", "from 0 to 1"),
        ("--stages 7 a b", "from 0 to 6"),
        ("--network heavy a b", "light, full"),
        ("--codec h266 a b", "h264, hevc"),
        ("--codec h264 --preset quick a b", "veryfast"),
        ("--codec ffv1 --crf 3 a b", "takes no --crf"),
        ("--crf low a b", "a number"),
        ("--json a -", "standard output"),
        ("--force --skip-existing a b", "contradict"),
        ("--model gone.onnx a b", "gone.onnx"),
    ],
)
def test_wrong_command(arguments, cause, tmp_path):
    (line,) = derain(*arguments.split(), status=2, cwd=tmp_path).splitlines()
    assert cause in line


def test_cut_off_model_is_named(clip, tmp_path):
    model = tmp_path / "half.onnx"
    model.write_bytes((MODELS / "darken.onnx").read_bytes()[:200])
    assert "half.onnx" in derain("--model", model, clip, tmp_path / "out.mp4", status=2)


def test_parallel_recipe(clip, tmp_path):
    """The manual's own lines. The second machine is this one, behind a stand-in for ssh."""
    blocks = re.findall(r"```sh\n(.*?)```", PAGE.read_text(), re.S)
    (recipe,) = (block for block in blocks if "--sshlogin" in block)
    names = ["a b.mp4", "rear/a b.mp4", "it's 100%.MP4", "bad.mp4"]
    (tmp_path / "archive" / "rear").mkdir(parents=True)
    for name in names:
        shutil.copy(clip, tmp_path / "archive" / name)
    (tmp_path / "archive" / "bad.mp4").write_text("not a video")
    ssh = tmp_path / "ssh"
    ssh.write_text('#!/bin/sh\nwhile [ "$1" != -- ]; do shift; done\nshift\nexec sh -c "$*"\n')
    ssh.chmod(0o755)
    environment = {**os.environ, "PARALLEL_SSH": str(ssh), "PARALLEL_HOME": str(tmp_path)}
    environment["PATH"] = f"{tmp_path}:{environment['PATH']}"
    environment["SHELL"] = "/bin/bash"  # as sshd would; without it parallel runs nothing there

    def log_after(script):
        subprocess.run(["bash", "-c", script], cwd=tmp_path, env=environment, timeout=120)
        return [line.split("\t") for line in (tmp_path / "derain.log").read_text().splitlines()[1:]]

    jobs = log_after(recipe)
    assert sorted(job[6] for job in jobs) == ["0", "0", "0", "1"]
    assert len({job[1] for job in jobs}) == 2
    for name in names[:3]:
        assert len(pixels(tmp_path / "dry" / "archive" / name)) == len(pixels(clip))

    shutil.copy(clip, tmp_path / "archive" / "bad.mp4")
    assert log_after(recipe) == jobs
    assert [job[6] for job in log_after(recipe.replace("--resume", "--resume-failed"))[4:]] == ["0"]
