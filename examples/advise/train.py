"""Trains a small transformer behind a DataLoader, and prints the mean step in nanoseconds.

launchbench advise -- python3 examples/advise/train.py
python3 examples/advise/train.py mended     replays the step as a graph
python3 examples/advise/train.py starved    has a loader that cannot keep up
"""

import sys
import time
from collections.abc import Callable

import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset

STEPS = 200
BATCH, LENGTH, WORDS, WIDTH = 8, 64, 1000, 128


class Texts(Dataset):
    def __len__(self) -> int:
        return STEPS + 1

    def __getitem__(self, index: int) -> torch.Tensor:
        if "starved" in sys.argv:
            time.sleep(0.016)
        return torch.randint(WORDS, (BATCH, LENGTH + 1))


def make_step(words: torch.Tensor) -> Callable[[], torch.Tensor]:
    """Gives a function that trains on what `words` holds, and returns the loss."""
    layer = nn.TransformerEncoderLayer(WIDTH, 4, 4 * WIDTH, dropout=0, batch_first=True)
    model = nn.Sequential(
        nn.Embedding(WORDS, WIDTH), nn.TransformerEncoder(layer, 3), nn.Linear(WIDTH, WORDS)
    ).cuda()
    optimiser = torch.optim.AdamW(model.parameters(), fused=True, capturable=True)

    def step() -> torch.Tensor:
        optimiser.zero_grad()
        scores = model(words[:, :-1])
        loss = nn.functional.cross_entropy(scores.flatten(0, 1), words[:, 1:].flatten())
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        return loss.detach()

    # A capture needs a warm-up off the default stream.
    with torch.cuda.stream(torch.cuda.Stream() if "mended" in sys.argv else None):
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    if "mended" not in sys.argv:
        return step

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        loss = step()

    def replay() -> torch.Tensor:
        graph.replay()
        return loss

    return replay


def main() -> None:
    words = torch.zeros(BATCH, LENGTH + 1, dtype=torch.long, device="cuda")
    step = make_step(words)
    batches = iter(DataLoader(Texts(), batch_size=None, num_workers=2, pin_memory=True))
    next(batches)  # The workers have started by then.
    start = end = time.perf_counter_ns()
    for batch in batches:
        words.copy_(batch, non_blocking=True)
        step().item()
        end = time.perf_counter_ns()
    print(round((end - start) / STEPS))


main()
