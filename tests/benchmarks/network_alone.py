"""Times the engine beside ONNX Runtime, OpenVINO and ncnn: the network alone, no window skipped.

Every runtime gets the same network, input and number of threads, in a process of its own. They take
turns for some rounds, and each is credited with its best round's median. `error` is a peer's
deviation from our output over that output's own: rounding gives a fraction, another network 100%.
"""

import argparse
import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import peers
from peer_graphs import FloatGraph, count_macs, pruned

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "tests/engine"), str(ROOT / "data/training")]
import engine_runner  # noqa: E402

ENGINE = "derain"
# After the first round, only those this close to the fastest peer go on.
CONTENDER = 1.5


@dataclass(frozen=True)
class Case:
    network: str
    output: str
    width: int  # sizes are whole windows, which the peers need
    height: int
    int8: bool


CASES = {
    case.network: case
    for case in (
        Case("light", "stage1", 240, 144, True),
        Case("full", "output", 160, 96, True),
        Case("full-paper", "output", 320, 240, False),
    )
}
Figures = dict[str, Any]


def model_path(case: Case, folder: Path) -> Path:
    if case.int8:
        return ROOT / f"data/models/{case.network}.onnx"
    from export import export
    from networks import NETWORKS

    export(NETWORKS[case.network](), path := folder / f"{case.network}.onnx")
    return path


def time_peer(
    runtime: tuple[str, str], case: Case, path: Path, threads: int, seconds: float
) -> tuple[list[float], np.ndarray]:
    model = pruned(path, case.output, case.width, case.height)
    x = engine_runner.random_input(path, case.height, case.width)
    infer = peers.prepare(*runtime, model, x, threads)
    result, runs = infer().copy(), list[float]()
    while sum(runs) < seconds:
        start = time.perf_counter()
        infer()
        runs.append(time.perf_counter() - start)
    return runs, result


def time_engine(case: Case, path: Path, threads: int, seconds: float) -> list[float]:
    x = engine_runner.random_input(path, case.height, case.width)
    options = (f"--threads={threads}", f"--seconds={seconds}")
    return json.loads(engine_runner.run_engine(path, case.output, x, *options))["runs"]


class Comparison:
    def __init__(self, case: Case, path: Path, seconds: float) -> None:
        self.case, self.path, self.seconds = case, path, seconds
        model = pruned(path, case.output, case.width, case.height)
        self.macs, self.graph = count_macs(model), FloatGraph.of(model)
        x = engine_runner.random_input(path, case.height, case.width)
        shape = [dim.dim_value for dim in model.graph.output[0].type.tensor_type.shape.dim]
        planes = engine_runner.run_engine(path, case.output, x)
        self.ours = self.floats(engine_runner.from_planes(planes, np.empty(shape[1:], x.dtype)))

    def floats(self, output: np.ndarray) -> np.ndarray:
        return self.graph.decode(self.graph.model.graph.output[0].name, output)

    def measure(self, runtime: tuple[str, str], threads: int) -> Figures:
        if runtime[0] == ENGINE:
            runs, error = time_engine(self.case, self.path, threads, self.seconds), 0.0
        else:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                job = process.submit(
                    time_peer, runtime, self.case, self.path, threads, self.seconds
                )
                runs, output = job.result()
            error = float((self.floats(output) - self.ours).std() / self.ours.std())
        median = statistics.median(runs)
        return {
            "runtime": runtime[0],
            "precision": runtime[1],
            "ms": median * 1e3,
            "best_ms": min(runs) * 1e3,
            "gmacs": self.macs / median / 1e9,
            "error": error,
        }

    def run(self, threads: int, rounds: int) -> Figures:
        engine = (ENGINE, "int8" if self.case.int8 else "float")
        runtimes = [engine] + [
            (peer, precision)
            for peer, precisions in peers.PRECISIONS.items()
            for precision in precisions
            if self.case.int8 or "int8" not in precision
        ]
        best: dict[tuple[str, str], Figures] = {}
        failures = []
        for _ in range(rounds):
            for runtime in runtimes:
                try:
                    figures = self.measure(runtime, threads)
                except (RuntimeError, BrokenProcessPool) as error:
                    failures.append(f"{' '.join(runtime)}: {error}")
                    continue
                best[runtime] = min(best.get(runtime, figures), figures, key=lambda f: f["ms"])
            fastest = min(f["ms"] for runtime, f in best.items() if runtime != engine)
            runtimes = [r for r in best if r == engine or best[r]["ms"] < CONTENDER * fastest]
        return {
            **vars(self.case),
            "threads": threads,
            "macs": self.macs,
            "ratio": fastest / best[engine]["ms"],
            "runtimes": sorted(best.values(), key=lambda f: f["ms"]),
            "failures": failures,
        }


def print_table(result: Figures, peak: Figures) -> None:
    print("\n{network}, {output}, {width}x{height}, threads: {threads}".format(**result))
    print(f"  {'':24}{'median ms':>10}{'best ms':>10}{'GMAC/s':>8}{'of peak':>9}{'error':>8}")
    for f in result["runtimes"]:
        share = f["gmacs"] / result["threads"] / peak["int8" if result["int8"] else "float"]
        name = f"{f['runtime']} {f['precision']}"
        times = f"{f['ms']:10.2f}{f['best_ms']:10.2f}"
        print(f"  {name:24}{times}{f['gmacs']:8.0f}{share:9.0%}{f['error']:8.2%}")
    for failure in result["failures"]:
        print(f"  left out: {failure}")
    print(f"  {result['ratio']:.2f} times the fastest peer", flush=True)


def print_scaling(results: list[Figures]) -> None:
    same = [r for r in results if r["network"] == results[-1]["network"]]
    ms = [f["ms"] for r in same for f in r["runtimes"] if f["runtime"] == ENGINE]
    if len(ms) > 1:
        print(f"  {ms[0] / ms[-1]:.2f} times its own speed with threads: {same[0]['threads']}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--threads", nargs="+", type=int, default=[1, len(os.sched_getaffinity(0))])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=1, help="of runs, in each round")
    parser.add_argument("--json", action="store_true", help="print JSON instead of tables")
    options = parser.parse_args()

    peak = json.loads(subprocess.check_output(engine_runner.BUILD / "tests/benchmarks/peak"))
    if not options.json:
        print(
            "Peak GMAC/s of a core with {instructions}: {int8} int8, {float} float".format(**peak)
        )
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for case in (CASES[name] for name in options.networks):
            comparison = Comparison(case, model_path(case, Path(folder)), options.seconds)
            for threads in sorted(set(options.threads)):
                results.append(comparison.run(threads, options.rounds))
                if not options.json:
                    print_table(results[-1], peak)
                    print_scaling(results)
    if options.json:
        print(json.dumps({"peak": peak, "results": results}))


if __name__ == "__main__":
    main()
