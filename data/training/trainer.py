"""The training loop: several networks side by side, resumable, on a CPU or a GPU."""

import copy
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from export import export
from networks.layers import Network
from torch import Tensor

SAVE_SECONDS = 30
WARM_UP_CALLS = 3


@dataclass
class Job:
    name: str
    network: Network
    loss: Callable[[], Tensor]  # of a batch that it draws itself
    optimisers: list[torch.optim.Optimizer]
    schedule: Callable[[float], float]  # the learning rates' factor, for progress from 0 to 1
    # Whether each step does the very same work on the GPU alone, and so can be replayed.
    replayable: bool = False
    max_gradient: float = float("inf")
    # Batch norms keep their statistics, which small batches would shake.
    settled_norms: bool = False


@dataclass
class Extent:
    """How long training is to last, or has lasted. The first limit reached ends it."""

    steps: float = float("inf")
    seconds: float = float("inf")


def save(value: Any, path: Path) -> None:
    partial = path.with_name(path.name + ".partial")
    torch.save(value, partial)
    partial.replace(path)


class Run:
    """A job under way. NAME.pt holds its weights, and NAME.resume.pt all that resuming needs."""

    def __init__(self, job: Job, folder: Path) -> None:
        self.job, self.folder = job, folder
        self.device = next(job.network.parameters()).device
        self.rates = [float(group["lr"]) for group in self.groups()]
        self.total = torch.zeros((), device=self.device)
        self.done = Extent(0, 0)
        self.resume_path = folder / f"{job.name}.resume.pt"
        if self.resume_path.exists():
            state = torch.load(self.resume_path, self.device)
            job.network.load_state_dict(state["network"])
            for optimiser, saved in zip(job.optimisers, state["optimisers"], strict=True):
                # Only the moments: the options belong to this device.
                optimiser.load_state_dict(optimiser.state_dict() | {"state": saved})
            self.done = Extent(*state["done"])
        self.replay: tuple[torch.cuda.Stream, torch.cuda.CUDAGraph] | None = None

    def groups(self) -> list[dict[str, Any]]:
        return [group for optimiser in self.job.optimisers for group in optimiser.param_groups]

    def set_rates(self, progress: float) -> None:
        factor = self.job.schedule(progress)
        for group, rate in zip(self.groups(), self.rates, strict=True):
            if isinstance(group["lr"], Tensor):
                group["lr"].fill_(rate * factor)
            else:
                group["lr"] = rate * factor

    def step(self) -> None:
        network = self.job.network
        network.zero_grad()
        # On a CPU, PyTorch 2.11 gets the gradients of dilated bfloat16 convolutions wrong.
        cuda = self.device.type == "cuda"
        with torch.autocast("cuda", torch.bfloat16, enabled=cuda, cache_enabled=False):
            loss = self.job.loss()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), self.job.max_gradient)
        for optimiser in self.job.optimisers:
            optimiser.step()
        self.total += loss.detach()

    def record(self) -> None:
        """Launching a small network's kernels one by one would take longer than running them."""
        stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(WARM_UP_CALLS):
                self.step()
        with torch.cuda.graph(graph, stream=stream):
            self.step()
        self.total.zero_()
        self.replay = stream, graph

    def begin_step(self) -> None:
        """One network leaves most of a GPU idle, so replays run side by side."""
        if self.replay is None:
            return self.step()
        stream, graph = self.replay
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            graph.replay()

    def end_step(self) -> None:
        if self.replay is not None:
            torch.cuda.current_stream().wait_stream(self.replay[0])

    def save(self, done: Extent) -> None:
        weights = {name: x.cpu() for name, x in self.job.network.state_dict().items()}
        if not all(x.isfinite().all() for x in weights.values()):
            raise FloatingPointError(f"{self.job.name} diverged; its last checkpoint is kept")
        moments = [optimiser.state_dict()["state"] for optimiser in self.job.optimisers]
        state = {"network": weights, "optimisers": moments, "done": (done.steps, done.seconds)}
        save(state, self.resume_path)
        save(weights, self.folder / f"{self.job.name}.pt")


def fit(
    jobs: Sequence[Job], limit: Extent, folder: Path, between: Callable[[], None] = lambda: None
) -> None:
    """Trains on from any checkpoints in `folder`, and writes NAME.onnx there at the end."""
    folder.mkdir(parents=True, exist_ok=True)
    runs = [Run(job, folder) for job in jobs]
    done = min((run.done for run in runs), key=lambda extent: extent.steps)

    def progress() -> float:
        return max(done.steps / limit.steps, done.seconds / limit.seconds)

    between()
    for run in runs:
        run.job.network.train(not run.job.settled_norms)
        run.set_rates(min(progress(), 1))
        if run.job.replayable and run.device.type == "cuda":
            run.record()

    start, saved = time.monotonic() - done.seconds, copy.copy(done)
    while progress() < 1:
        for run in runs:
            run.set_rates(progress())
            run.begin_step()
        for run in runs:
            run.end_step()
        between()
        done.steps, done.seconds = done.steps + 1, time.monotonic() - start
        if done.seconds - saved.seconds > SAVE_SECONDS or progress() >= 1:
            losses = [f"{x.job.name} {x.total / (done.steps - saved.steps):.4f}" for x in runs]
            print(f"step {done.steps}", f"{done.seconds:.0f} s", *losses, sep=", ", flush=True)
            for run in runs:
                run.total.zero_()
                run.save(done)
            saved = copy.copy(done)

    for job in jobs:
        # A copy leaves the compiled blocks behind, which cannot be traced.
        export(copy.deepcopy(job.network).cpu(), folder / f"{job.name}.onnx")
