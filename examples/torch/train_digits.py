"""Trains a small CNN on scikit-learn's digits, with two images a rank in each step.

    torchrun --nproc-per-node 2 examples/torch/train_digits.py [INIT_METHOD]

Two images are too few for batch norm, so the ranks pool their statistics. Rank 0 then trains the
same model alone, with PyTorch's BatchNorm2d on the whole batches, and prints both losses.
"""

import copy
import os
import sys

import torch
import torch.distributed as dist
from sklearn.datasets import load_digits
from torch import Tensor, nn

import axisfold.torch as aft

IMAGES_PER_RANK = 2
STEPS = 200
STEPS_PER_LINE = 25


def make_model() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(1, 8, 3, padding=1, bias=False),
        nn.BatchNorm2d(8),
        nn.SiLU(),
        nn.Conv2d(8, 16, 3, stride=2, padding=1, bias=False),
        nn.BatchNorm2d(16),
        nn.SiLU(),
        nn.Flatten(),
        nn.Linear(16 * 4 * 4, 10),
    )


def train(model: nn.Module, images: Tensor, labels: Tensor, batches: Tensor) -> Tensor:
    """Takes a step for each row of indices in `batches`, and returns the losses."""
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
    losses = []
    for batch in batches:
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(images[batch]), labels[batch])
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())
    return torch.stack(losses)


def main(init_method: str = "env://") -> None:
    rank, ranks = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    dist.init_process_group("gloo", init_method, world_size=ranks, rank=rank)
    torch.manual_seed(0)
    digits = load_digits()
    images = torch.tensor(digits.images / 16, dtype=torch.float32).unsqueeze(1)
    labels = torch.tensor(digits.target)
    batches = torch.randint(len(images), (STEPS, ranks, IMAGES_PER_RANK))
    alone = make_model()

    model = nn.parallel.DistributedDataParallel(aft.convert_sync_batchnorm(copy.deepcopy(alone)))
    losses = train(model, images, labels, batches[:, rank]) / ranks
    dist.all_reduce(losses)
    dist.barrier()
    del model  # PyTorch 2.10 can deadlock if the model outlives its process group.
    dist.destroy_process_group()

    if rank == 0:
        reference = train(alone, images, labels, batches.flatten(1))
        print(f"step  {ranks} processes  1 process")
        for end in range(STEPS_PER_LINE, STEPS + 1, STEPS_PER_LINE):
            recent = slice(end - STEPS_PER_LINE, end)
            print(f"{end:4}  {losses[recent].mean():11.5f}  {reference[recent].mean():9.5f}")
        print(f"largest gap in any step: {(losses - reference).abs().max():.1e}")


if __name__ == "__main__":
    main(*sys.argv[1:])
