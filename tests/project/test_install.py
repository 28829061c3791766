"""What `meson install` lays out, and what other projects can build with."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROGRAM = """
#include <derain.h>
#include <stdio.h>
int main(void) { return puts(derain_version()) < 0; }
"""
PARENT_PROJECT = """
project('parent', 'c')
derain = dependency('derain', fallback: 'derain')
executable('parent', 'parent.c', dependencies: derain)
"""


def run(*command, **variables):
    """Runs outside the build tree's environment, which would hide what an install lacks."""
    hidden = ("GST_PLUGIN_PATH", "LD_LIBRARY_PATH")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    environment |= {name: str(value) for name, value in variables.items()}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def exported(library):
    return run("nm", "--dynamic", "--defined-only", "--format=just-symbols", library).split()


@pytest.fixture(scope="module")
def version(build):
    return json.loads(run("meson", "introspect", "--projectinfo", build))["version"]


@pytest.fixture(scope="module")
def prefix(build, tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    run("meson", "install", "--no-rebuild", "-C", build, "--destdir", root)
    return next(root.rglob("include")).parent


@pytest.fixture(scope="module")
def libdir(prefix):
    return next(prefix.rglob("libderain.so")).parent


def test_each_file_is_where_it_is_expected(prefix, libdir, version):
    assert {path for path in prefix.rglob("*") if not path.is_dir()} == {
        prefix / "bin/derain",
        prefix / "include/derain.h",
        prefix / "share/man/man1/derain.1",
        libdir / "gstreamer-1.0/libgstderain.so",
        libdir / "libderain.so",
        libdir / f"libderain.so.{version.split('.')[0]}",
        libdir / f"libderain.so.{version}",
        libdir / "pkgconfig/derain.pc",
    }


def test_library_exports_its_header_and_nothing_else(libdir):
    declared = re.findall(
        r"DERAIN_API [^(\n]*\b(derain_\w+)\(", (ROOT / "src/derain.h").read_text()
    )
    assert sorted(exported(libdir / "libderain.so")) == sorted(declared)


def test_plugin_exports_only_its_entry_points(libdir):
    assert sorted(exported(libdir / "gstreamer-1.0/libgstderain.so")) == [
        "gst_plugin_derain_get_desc",
        "gst_plugin_derain_register",
    ]


def test_installed_plugin_finds_the_library_beside_it(libdir):
    pipeline = "videotestsrc num-buffers=3 ! derain ! fakesink"
    plugin = libdir / "gstreamer-1.0/libgstderain.so"
    run("gst-launch-1.0", f"--gst-plugin-load={plugin}", *pipeline.split())


def test_installed_command_finds_the_library_beside_it(prefix, version):
    assert version in run(prefix / "bin/derain", "--version")


def test_short_program_built_with_pkg_config_derains(prefix, libdir, tmp_path):
    source, program = ROOT / "examples/pipe.c", tmp_path / "pipe"
    assert len(source.read_text().splitlines()) < 50
    moved = tmp_path / "derain.pc"
    description = (libdir / "pkgconfig/derain.pc").read_text()
    moved.write_text(re.sub(r"^prefix=.*", f"prefix={prefix}", description))
    flags = run("pkg-config", "--cflags", "--libs", moved).split()
    run("cc", "-std=c11", "-Wall", "-Werror", source, *flags, "-o", program)

    decode = ["ffmpeg", "-v", "error", "-i", ROOT / "data/demo/rain.mp4", "-frames:v", "10"]
    rainy = subprocess.check_output([*decode, "-f", "rawvideo", "-"])
    environment = {"LD_LIBRARY_PATH": libdir}
    dry = subprocess.check_output([program, "1280", "720"], input=rainy, env=environment)
    assert len(dry) == len(rainy)
    assert dry != rainy


def test_plugin_builds_as_a_subproject_without_libav(version, tmp_path):
    (tmp_path / "parent.c").write_text(PROGRAM)
    (tmp_path / "meson.build").write_text(PARENT_PROJECT)
    (tmp_path / "subprojects").mkdir()
    (tmp_path / "subprojects/derain").symlink_to(ROOT)
    pkg_config = tmp_path / "pkg-config-without-libav"
    pkg_config.write_text('#!/bin/sh\ncase "$*" in *libav*) exit 1; esac\nexec pkg-config "$@"\n')
    pkg_config.chmod(0o755)

    build = tmp_path / "build"
    options = ["--buildtype=plain", "--wrap-mode=forcefallback"]
    run("meson", "setup", *options, build, tmp_path, PKG_CONFIG=pkg_config)
    run("ninja", "-C", build)

    assert run(build / "parent").strip() == version
    assert not [path for path in build.rglob("derain") if path.is_file()]
    plugin = build / "subprojects/derain/plugin/libgstderain.so"
    assert "derain: Rain remover" in run("gst-inspect-1.0", plugin)
