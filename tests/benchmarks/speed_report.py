"""Writes the benchmark's figures into the docs, each between `<!-- NAME -->` and `<!-- end -->`."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from whole_frames import ROOT, Figures

OURS, OTHERS = "#1f6fb2", "#a9b1ba"
PEER_PACKAGES = {"ONNX Runtime": "onnxruntime", "OpenVINO": "openvino", "ncnn": "ncnn"}
NETWORK_NAMES = {"light": "`light`", "full": "`full`", "full-paper": "DRD-Net at paper size"}
SIZE_ROWS = {
    "light": "The element, `light`",
    "full": "The element, `full`",
    "command_y4m": "The command, Y4M to Y4M",
    "command_h264": "The command, H.264 to H.264",
    "x264": "x264 veryfast",
    "tmedian": "FFmpeg's `tmedian`",
}
MEMORY_ROWS = {"megabytes": "Memory, MB", "percent_rainy": "Frames reported as rainy, %"}


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 20 else f"{value:.1f}"


def best_of_each_runtime(result: Figures) -> list[Figures]:
    best: Figures = {}
    for entry in sorted(result["runtimes"], key=lambda entry: entry["ms"]):
        best.setdefault(entry["runtime"], entry)
    return list(best.values())


def networks_table(figures: Figures) -> str:
    peak, rows = figures["peak"], []
    for result in figures["results"]:
        ceiling = result["threads"] * peak["int8" if result["int8"] else "float"]
        for entry in best_of_each_runtime(result):
            name = f"{NETWORK_NAMES[result['network']]}, {result['width']}x{result['height']}"
            runtime = f"{entry['runtime']}, {entry['precision']}"
            share = f"{entry['gmacs'] / ceiling:.0%}"
            rows.append([name, runtime, f"{entry['ms']:.2f}", number(entry["gmacs"]), share])
    versions = ", ".join(f"{name} {version(package)}" for name, package in PEER_PACKAGES.items())
    notes = (
        f"A core's measured peak with {peak['instructions']} is {number(peak['int8'])} GMAC/s in"
        f" int8 and {number(peak['float'])} in float. The peers are {versions}."
    )
    for result in figures["results"]:
        for failure in result["failures"]:
            notes += f" Left out of {NETWORK_NAMES[result['network']]}: {failure.rstrip('.')}."
    header = ["Network and input", "Runtime", "ms", "GMAC/s", "Of peak"]
    return f"{table(header, rows)}\n\n{textwrap.fill(notes, 100)}"


def conditions(figures: Figures) -> str:
    busy = max(figures["busy"].values())
    caveat = f", while other work took up to {busy:.0%} of them" if busy > 0.1 else ""
    return f"On two cores of an {figures['machine']}{caveat}"


def ratios_table(figures: Figures) -> str:
    frames = figures["frames"]
    small, hd, uhd = (frames["sizes"][name] for name in ("360p", "1080p", "4K"))
    steady = frames["steadiness"]
    ratios = {
        f"{NETWORK_NAMES[r['network']]} alone, speed over the fastest peer's": r["ratio"]
        for r in figures["networks"]["results"]
    } | {
        "`light` on 1080p rain, speed over x264's": hd["light"] / hd["x264"],
        "`light` on dry 1080p, speed over x264's": frames["dry"]["light"] / frames["dry"]["x264"],
        "`full` on 360p rain, speed over x264's": small["full"] / small["x264"],
        "Speed on two cores over one": steady["two_cores_over_one"],
        "The machine's limit for that: two pipelines, a core each, over one": (
            steady["two_pipelines_over_one"]
        ),
        "Time at 4K over 1080p": hd["light"] / uhd["light"],
        "Memory at 4K over 1080p": uhd["megabytes"] / hd["megabytes"],
        "99th percentile of a frame's time over the median": steady["slowest_over_median"],
        "Start to first frame, less `identity`'s, over a frame's median time": (
            steady["first_frame_seconds"] / steady["median_seconds"]
        ),
    }
    rows = [[name, f"{ratio:.2f}"] for name, ratio in ratios.items()]
    return f"{conditions(figures)}:\n\n{table(['Measure', 'Ratio'], rows)}"


def by_size(title: str, sizes: Figures, rows: dict[str, str]) -> str:
    lines = [[name, *(number(size[key]) for size in sizes.values())] for key, name in rows.items()]
    return table([title, *sizes], lines)


def formats_table(formats: Figures) -> str:
    rows = [
        [
            name,
            number(fps["element"]),
            f"{fps['of_i420']:.0%}",
            number(fps["command"]) if "command" in fps else "",
        ]
        for name, fps in formats.items()
    ]
    return table(["Format", "The element, fps", "Of I420's", "The command on Y4M, fps"], rows)


def headline(figures: Figures) -> str:
    hd = figures["frames"]["sizes"]["1080p"]
    light = next(r for r in figures["networks"]["results"] if r["network"] == "light")
    return textwrap.fill(
        f"{conditions(figures)}, the element cleans rainy 1080p at"
        f" {hd['light']:.0f} frames a second, in {hd['megabytes']:.0f} MB. Its own engine runs the"
        f" network {light['ratio']:.1f} times as fast as the fastest of ONNX Runtime, OpenVINO and"
        " ncnn.",
        100,
    )


def bars(axes: Axes, title: str, values: dict[str, float]) -> None:
    colours = [OURS if name.startswith("derain") else OTHERS for name in values]
    drawn = axes.barh(list(values), list(values.values()), color=colours, height=0.62)
    axes.bar_label(drawn, [number(value) for value in values.values()], padding=4)
    axes.set_title(title, loc="left", fontsize=10, fontweight="bold")
    axes.invert_yaxis()
    axes.margins(x=0.15)
    axes.set_xticks([])
    axes.tick_params(length=0)
    axes.spines[["top", "right", "bottom"]].set_visible(False)


def plot(figures: Figures, path: Path) -> None:
    figure = Figure(figsize=(9.5, 4.4))
    figure.set_layout_engine("constrained", hspace=0.1, w_pad=0.1)
    whole, *alone = figure.subplots(2, 2).flat
    hd = figures["frames"]["sizes"]["1080p"]
    names = {"light": "derain, light", "full": "derain, full", "x264": "x264", "tmedian": "tmedian"}
    bars(whole, "Rainy 1080p: frames a second", {name: hd[key] for key, name in names.items()})
    for axes, result in zip(alone, figures["networks"]["results"], strict=True):
        speeds = {entry["runtime"]: entry["gmacs"] for entry in best_of_each_runtime(result)}
        bars(axes, f"{NETWORK_NAMES[result['network']].strip('`')} alone: GMAC/s", speeds)
    figure.savefig(path, dpi=100)


def fill_in(page: Path, parts: dict[str, str]) -> None:
    text = page.read_text()
    for name, content in parts.items():
        place = re.search(f"<!-- {name} -->\n(.*?)<!-- end -->", text, re.DOTALL)
        if not place:
            raise ValueError(f"{page} has no place for {name}")
        text = f"{text[: place.start(1)]}\n{content}\n\n{text[place.end(1) :]}"
    page.write_text(text)


def write(figures: Figures) -> None:
    sizes = figures["frames"]["sizes"]
    steps = {step: step.capitalize() for step in ("copies", "alignment", "network", "blend")}
    parts = {
        "plot": "![Bar charts of the speeds in the tables below](images/speed.png)",
        "ratios": ratios_table(figures),
        "networks": networks_table(figures["networks"]),
        "sizes": by_size("Frames a second", sizes, SIZE_ROWS),
        "memory": by_size("`light`", sizes, MEMORY_ROWS),
        "steps": by_size("ms", figures["steps"], steps | {"frame": "The whole frame"}),
        "formats": formats_table(figures["frames"]["formats"]),
    }
    fill_in(ROOT / "gst-docs/speed.md", parts)
    fill_in(ROOT / "README.md", {"speed": headline(figures)})
    plot(figures, ROOT / "gst-docs/images/speed.png")
    print(parts["ratios"])
