"""The loss of [detect] in PyTorch, as docs/detection.md defines it. Autograd supplies its gradients."""

from __future__ import annotations

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

Objects = tuple[Tensor, Tensor]  # of one image: their classes, and their edges in pixels


@dataclass
class Cells:
    """Those of all levels. Edges are in the order left, top, right, bottom."""

    centres: Tensor  # cells x 2, in pixels
    sizes: Tensor  # cells x 2
    bins: Tensor  # batch x cells x 4 x bins
    probabilities: Tensor  # batch x cells x classes

    @staticmethod
    def of(boxes: list[Tensor], scores: list[Tensor], objectness: list[Tensor], image: tuple[int, ...]) -> Cells:
        def lined_up(levels: list[Tensor]) -> Tensor:
            return torch.cat([level.flatten(2) for level in levels], 2).transpose(1, 2)

        places = [(x + 0.5, y + 0.5, image[2] / level.shape[3], image[1] / level.shape[2])
                  for level in boxes for y in range(level.shape[2]) for x in range(level.shape[3])]
        centres, sizes = torch.tensor(places, dtype=boxes[0].dtype).chunk(2, 1)
        probabilities = lined_up(scores).sigmoid() * (lined_up(objectness).sigmoid() if objectness else 1)
        return Cells(centres * sizes, sizes, lined_up(boxes).unflatten(2, (4, -1)), probabilities)

    def edges(self) -> Tensor:
        if self.bins.shape[3] == 1:
            offsets, logarithms = self.bins[..., 0].chunk(2, 2)
            middle, half = self.centres + (offsets - 0.5) * self.sizes, logarithms.exp() * self.sizes / 2
            return torch.cat([middle - half, middle + half], 2)
        before, after = (self.bins.softmax(3) * torch.arange(self.bins.shape[3])).sum(3).chunk(2, 2)
        return torch.cat([self.centres - before * self.sizes, self.centres + after * self.sizes], 2)


def sides_of(edges: Tensor) -> Tensor:
    return edges[..., 2:] - edges[..., :2]


def middle_of(edges: Tensor) -> Tensor:
    return (edges[..., 2:] + edges[..., :2]) / 2


def iou(a: Tensor, b: Tensor) -> Tensor:
    shared = (torch.minimum(a[..., 2:], b[..., 2:]) - torch.maximum(a[..., :2], b[..., :2])).clamp(0).prod(-1)
    return shared / (sides_of(a).prod(-1) + sides_of(b).prod(-1) - shared)


def complete_iou(a: Tensor, b: Tensor) -> Tensor:
    hull = torch.maximum(a[..., 2:], b[..., 2:]) - torch.minimum(a[..., :2], b[..., :2])
    distance = (middle_of(a) - middle_of(b)).square().sum(-1) / hull.square().sum(-1)
    aspect = 4 / math.pi**2 * (torch.atan2(*sides_of(a).unbind(-1)) - torch.atan2(*sides_of(b).unbind(-1))) ** 2
    return iou(a, b) - distance - (aspect / (1 - iou(a, b) + aspect)).detach() * aspect


@torch.no_grad()
def assign(keys: dict[str, str], cells: Cells, sample: int, objects: Objects,
           turned: tuple[Tensor, Tensor] | None = None) -> tuple[Tensor, Tensor]:
    """For each cell, its object and its quality, which is 0 if it has none. Turned boxes bring their own overlaps, and
    the cells that they hold."""
    classes, truths = objects
    overlaps = iou(truths[:, None], cells.edges()[sample])  # objects x cells, as all below
    reach = sides_of(truths).clamp(float(cells.sizes.amax(1).min())) / 2
    is_inside = ((cells.centres - middle_of(truths)[:, None]).abs() < reach[:, None]).all(2)
    overlaps, is_inside = turned or (overlaps, is_inside)
    alignments = (cells.probabilities[sample].T[classes] ** float(keys.get("alpha", 1))
                  * overlaps ** float(keys.get("beta", 6)) * is_inside)
    is_taken = (alignments >= alignments.topk(int(keys.get("cells_for_object", 13))).values[:, -1:]) & (alignments > 0)
    owners = (overlaps * is_taken).argmax(0)
    is_kept = is_taken & (owners == torch.arange(len(truths))[:, None])
    alignments, overlaps = alignments * is_kept, overlaps * is_kept
    qualities = alignments / alignments.amax(1, True) * overlaps.amax(1, True)
    return owners, qualities.nan_to_num().sum(0)


def distribution_loss(cells: Cells, sample: int, truths: Tensor) -> Tensor:
    """For each cell, against its own row of `truths`."""
    last = cells.bins.shape[3] - 1
    distances = torch.cat([cells.centres - truths[:, :2], truths[:, 2:] - cells.centres], 1) / cells.sizes.repeat(1, 2)
    distances = distances.clamp(0, last)
    below = distances.floor().clamp(max=last - 1).long()
    logits = cells.bins[sample].transpose(1, 2)
    return ((below + 1 - distances) * F.cross_entropy(logits, below, reduction="none")
            + (distances - below) * F.cross_entropy(logits, below + 1, reduction="none")).mean(1)


def anchor_free_loss(keys: dict[str, str], cells: Cells, batch: list[Objects]) -> Tensor:
    """Its box, distribution and class parts. `keys` are those of the [detect] section."""
    box = distribution = total_quality = cells.centres.new_zeros(())
    wanted = torch.zeros_like(cells.probabilities)
    for sample, (classes, truths) in enumerate(batch):
        if len(classes):
            owners, qualities = assign(keys, cells, sample, (classes, truths))
            wanted[sample, torch.arange(len(owners)), classes[owners]] = qualities
            total_quality = total_quality + qualities.sum()
            box = box + qualities @ (1 - complete_iou(cells.edges()[sample], truths[owners]))
            if cells.bins.shape[3] > 1:
                distribution = distribution + qualities @ distribution_loss(cells, sample, truths[owners])
    parts = [float(keys.get("box_weight", 12)) * box, float(keys.get("distribution_weight", 2)) * distribution,
             float(keys.get("class_weight", 1)) * F.binary_cross_entropy(cells.probabilities, wanted, reduction="sum")]
    return torch.stack(parts) / total_quality.clamp(1)
