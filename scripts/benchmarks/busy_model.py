"""Runs a float32 model that keeps the GPU busy, and prints its mean step in nanoseconds.

The first argument is the model's name. With a folder as the second, the step is also timed in TF32,
in half precision and compiled, and then traced. It says "ready", and waits for a line before that.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch
import torchvision
from torch import nn
from torch.nn import functional

LOOP_NS = 0.3e9
Step = Callable[[], None]


class GatedBlock(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        super().__init__()
        self.up = nn.Linear(width, 4 * width)
        self.down = nn.Linear(4 * width, width)

    def widen(self, x: torch.Tensor) -> torch.Tensor:
        return self.up(x)

    def gate(self, x: torch.Tensor) -> torch.Tensor:
        return 0.5 * x * (1 + torch.tanh(0.8 * (x + 0.045 * x * x * x)))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + self.down(self.gate(self.widen(x)))


class DecoderBlock(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        super().__init__()
        self.heads = nn.Linear(width, 3 * width, bias=False)
        self.up = nn.Linear(width, 6 * width, bias=False)
        self.down = nn.Linear(3 * width, width, bias=False)

    def normalise(self, x: torch.Tensor) -> torch.Tensor:
        return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6)

    def attend(self, x: torch.Tensor) -> torch.Tensor:
        queries, keys, values = self.heads(x).unflatten(-1, (3, -1, 64)).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(queries, keys, values, is_causal=True)
        return mixed.transpose(1, 2).flatten(2)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = x + self.attend(self.normalise(x))
        gate, value = self.up(self.normalise(x)).chunk(2, -1)
        return x + self.down(functional.silu(gate) * value)


class MixerBlock(nn.Module):  # type: ignore[misc]
    def __init__(self, tokens: int, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.across = nn.Linear(tokens, tokens)
        self.within = nn.Sequential(
            nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = x + self.across(self.norm(x).transpose(1, 2)).transpose(1, 2)
        return x + self.within(self.norm(x))


class HighwayBlock(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        super().__init__()
        self.change = nn.Linear(width, width)
        self.gate = nn.Linear(width, width)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        gate = torch.sigmoid(self.gate(x))
        return gate * torch.tanh(self.change(x)) + (1 - gate) * x


class ResidualBlock(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = nn.Linear(width, 2 * width)
        self.second = nn.Linear(2 * width, width)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.relu(x + 0.1 * self.second(torch.relu(self.first(x)).square()))


def _layers(make: Callable[[], nn.Module], count: int) -> nn.Module:
    return nn.Sequential(*(make() for _ in range(count)))


def _plain(width: int) -> nn.Module:
    return _layers(lambda: nn.Sequential(nn.Linear(width, width), nn.ReLU()), 6)


def _encoder(width: int) -> nn.Module:
    return _layers(lambda: nn.TransformerEncoderLayer(width, 8, 4 * width, 0, batch_first=True), 2)


def _convolutions(width: int) -> nn.Module:
    return _layers(lambda: nn.Sequential(nn.Conv2d(width, width, 3, padding=1), nn.SiLU()), 4)


# Each has its model, the shape of its input, and whether it trains.
Models = dict[str, tuple[Callable[[], nn.Module], tuple[int, ...], bool]]
MODELS: Models = {
    "perceptron": (lambda: _plain(2048), (16384, 2048), True),
    "gated": (lambda: _layers(lambda: GatedBlock(256), 2), (65536, 256), False),
    "encoder": (lambda: _encoder(768), (64, 512, 768), True),
    "decoder": (lambda: _layers(lambda: DecoderBlock(1024), 2), (16, 1024, 1024), False),
    "resnet18": (torchvision.models.resnet18, (256, 3, 224, 224), False),
    "vit_b_32": (torchvision.models.vit_b_32, (256, 3, 224, 224), False),
    "narrow_perceptron": (lambda: _plain(512), (131072, 512), False),
    "gated_training": (lambda: _layers(lambda: GatedBlock(1024), 2), (16384, 1024), True),
    "short_encoder": (lambda: _encoder(512), (512, 128, 512), False),
    "decoder_training": (lambda: _layers(lambda: DecoderBlock(512), 2), (64, 512, 512), True),
    "vgg11": (torchvision.models.vgg11, (128, 3, 224, 224), False),
    "alexnet": (torchvision.models.alexnet, (1024, 3, 224, 224), False),
    "mixer": (lambda: _layers(lambda: MixerBlock(256, 768), 2), (128, 256, 768), False),
    "mixer_training": (lambda: _layers(lambda: MixerBlock(128, 512), 2), (256, 128, 512), True),
    "highway": (lambda: _layers(lambda: HighwayBlock(512), 3), (131072, 512), False),
    "highway_training": (lambda: _layers(lambda: HighwayBlock(1536), 2), (32768, 1536), True),
    "convolutions_training": (lambda: _convolutions(128), (128, 128, 64, 64), True),
    "squeezenet": (torchvision.models.squeezenet1_1, (512, 3, 224, 224), False),
}
# To judge a change to the analysis, move these up and write new ones.
UNSEEN_MODELS: Models = {
    "residual": (lambda: _layers(lambda: ResidualBlock(768), 4), (65536, 768), False),
    "residual_training": (lambda: _layers(lambda: ResidualBlock(1024), 3), (32768, 1024), True),
    "long_decoder": (lambda: _layers(lambda: DecoderBlock(768), 2), (8, 2048, 768), False),
    "wide_encoder": (lambda: _encoder(1024), (64, 256, 1024), True),
    "convolutions": (lambda: _convolutions(64), (256, 64, 56, 56), False),
    "vgg13": (torchvision.models.vgg13, (64, 3, 224, 224), False),
}


def _step_of(model: nn.Module, batch: torch.Tensor, trains: bool, in_half: bool = False) -> Step:
    def step() -> None:
        with torch.set_grad_enabled(trains), torch.autocast("cuda", torch.bfloat16, in_half):
            result = model(batch)
        if trains:
            model.zero_grad()
            result.mean().backward()
        torch.cuda.synchronize()

    for _ in range(2):
        step()
    return step


def _mean_ns(step: Step) -> float:
    steps = 0
    start = time.perf_counter_ns()
    while (took := time.perf_counter_ns() - start) < LOOP_NS:
        step()
        steps += 1
    return took / steps


def _wait_to_be_told() -> None:
    torch.cuda.empty_cache()
    print("ready", flush=True)
    input()


def _time_each_way(model: nn.Module, batch: torch.Tensor, trains: bool, folder: Path) -> float:
    steps = {
        "plain": _step_of(model, batch, trains),
        "half_precision": _step_of(model, batch, trains, in_half=True),
        "fusion": _step_of(torch.compile(model), batch, trains),
    }
    _wait_to_be_told()
    times = {}
    for way, step in [*steps.items(), ("tf32", steps["plain"])]:
        torch.backends.cuda.matmul.allow_tf32 = way == "tf32"
        step()
        times[way] = _mean_ns(step)
    torch.backends.cuda.matmul.allow_tf32 = False
    (folder / "times.json").write_text(json.dumps(times))
    with torch.profiler.profile(with_stack=True) as profile:
        steps["plain"]()
    profile.export_chrome_trace(str(folder / "trace.json.gz"))
    return times["plain"]


def main() -> None:
    make, shape, trains = (MODELS | UNSEEN_MODELS)[sys.argv[1]]
    model = make().cuda().train(trains)
    batch = torch.randn(shape, device="cuda")
    if sys.argv[2:]:
        print(round(_time_each_way(model, batch, trains, Path(sys.argv[2]))))
        return
    _wait_to_be_told()
    print(round(_mean_ns(_step_of(model, batch, trains))))


if __name__ == "__main__":
    main()
