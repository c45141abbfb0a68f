"""The layers of transformers in PyTorch, for reference.py. Tensors are N x C x H x W, and pixels are tokens."""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import Tensor, nn

Section = dict[str, str]


def as_tokens(x: Tensor) -> Tensor:
    """N x T x C"""
    return x.flatten(2).transpose(1, 2)


def as_image(tokens: Tensor, like: Tensor) -> Tensor:
    return tokens.transpose(1, 2).unflatten(2, like.shape[2:])


class Learned(nn.Module):
    """A layer whose parameters are declared in the order of a .weights file."""

    def stored(self) -> list[Tensor]:
        return list(self.parameters())

    def randomize(self) -> None:
        for parameter in self.parameters():
            parameter.add_(torch.rand_like(parameter) - 0.5)


class Embedding(Learned):
    def __init__(self, section: Section, _: Tensor) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.zeros(int(section["vocabulary"]), int(section.get("output", 1))))

    def forward(self, ids: Tensor) -> Tensor:
        return F.embedding(ids.long().reshape(len(ids), ids.shape[2], -1), self.table).permute(0, 3, 1, 2)

    def scores(self, x: Tensor) -> Tensor:
        """What a later [embedding] that shares this one's weights gives."""
        return as_image(F.linear(as_tokens(x), self.table), x)


class Position(Learned):
    def __init__(self, section: Section, x: Tensor) -> None:
        super().__init__()
        self.added = int(section.get("class_token", 0))
        self.table = nn.Parameter(torch.zeros(self.added + x[0, 0].numel(), x.shape[1]))

    def forward(self, x: Tensor) -> Tensor:
        tokens = F.pad(as_tokens(x), (0, 0, self.added, 0)) + self.table
        return tokens.transpose(1, 2)[:, :, None] if self.added else as_image(tokens, x)


class LayerNorm(Learned):
    def __init__(self, section: Section, x: Tensor) -> None:
        super().__init__()
        self.biases = nn.Parameter(torch.zeros(x.shape[1]))
        self.scales = nn.Parameter(torch.ones(x.shape[1]))
        self.epsilon = float(section.get("epsilon", 1e-5))

    def forward(self, x: Tensor) -> Tensor:
        return as_image(F.layer_norm(as_tokens(x), self.scales.shape, self.scales, self.biases, self.epsilon), x)


def attention(section: Section, x: Tensor) -> Tensor:
    q, k, v = as_tokens(x).unflatten(2, (3, int(section.get("heads", 1)), -1)).permute(2, 0, 3, 1, 4)
    y = F.scaled_dot_product_attention(q, k, v, is_causal=bool(int(section.get("causal", 0))))
    return as_image(y.transpose(1, 2).flatten(2), x)


def token(section: Section, x: Tensor) -> Tensor:
    return as_tokens(x)[:, int(section.get("index", 0)), :, None, None]


LEARNED = {"embedding": Embedding, "position": Position, "layernorm": LayerNorm}
FUNCTIONS = {"attention": attention, "token": token}


def block(width: int, keys: str) -> str:
    return (f"[layernorm] [conv] filters={3 * width} activation=linear [attention] {keys} "
            f"[conv] filters={width} activation=linear [shortcut] from=-5 [layernorm] "
            f"[conv] filters={2 * width} activation=exact_gelu [conv] filters={width} activation=linear "
            "[shortcut] from=-4")


# For parity.py, with spaces for line breaks. Their sequences take several tiles of attention.
SMALL_TRANSFORMERS = {
    "vit": "[net] width=28 height=26 channels=3 [conv] filters=24 size=2 stride=2 activation=linear "
           f"[position] class_token=1 {block(24, 'heads=2')} {block(24, 'heads=1')} "
           "[layernorm] epsilon=1e-6 [token] [connected] output=10 activation=linear [softmax]",
    "gpt": "[net] inputs=150 [embedding] vocabulary=16 output=32 "
           f"[position] {block(32, 'heads=4 causal=1')} {block(32, 'heads=1 causal=1')} "
           "[layernorm] [embedding] share_index=0 [token] index=-1 [softmax]",
}
