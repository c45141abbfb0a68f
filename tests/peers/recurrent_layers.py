"""The recurrent layers in PyTorch, for reference.py. Tensors are N x C x H x W, and pixels are time steps."""

from __future__ import annotations

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from tests.peers.transformer_layers import Learned, Section, as_image, as_tokens


def flag(section: Section, key: str) -> bool:
    return bool(int(section.get(key, 0)))


class Inner(nn.Module):
    """One of the connected layers that Darknet builds a recurrent layer from."""

    def __init__(self, section: Section, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, outputs, bias=not flag(section, "batch_normalize"))
        self.norm = nn.BatchNorm1d(outputs, float(section.get("epsilon", 1e-5))) if self.linear.bias is None else None

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(self.linear(x)) if self.norm else self.linear(x)

    def stored(self) -> list[Tensor]:
        if not self.norm:
            return [self.linear.bias, self.linear.weight]
        return [self.norm.bias, self.linear.weight, self.norm.weight, self.norm.running_mean, self.norm.running_var]


class Recurrent(Learned):
    """`sizes` has the inputs and outputs of each inner layer, in the order of a .weights file."""

    def __init__(self, section: Section, sizes: dict[str, tuple[int, int]], units: int) -> None:
        super().__init__()
        self.section, self.units = section, units
        self.inner = nn.ModuleDict({name: Inner(section, *size) for name, size in sizes.items()})

    def stored(self) -> list[Tensor]:
        return [tensor for inner in self.inner.values() for tensor in inner.stored()]

    def randomize(self) -> None:
        for inner in self.inner.values():
            biases, weights, *normalization = inner.stored()
            biases.uniform_(-0.1, 0.1)
            weights.normal_(0, weights.shape[1] ** -0.5)
            for tensor, (least, most) in zip(normalization, ((0.5, 1.0), (-0.1, 0.1), (0.5, 1.5))):
                tensor.uniform_(least, most)

    def step(self, x: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The output, the new state and the new cell, which only an LSTM uses."""
        raise NotImplementedError

    def forward(self, x: Tensor) -> Tensor:
        h = c = x.new_zeros(len(x), self.units)
        outputs = []
        for token in as_tokens(x).unbind(1):
            y, h, c = self.step(token, h, c)
            outputs.append(y)
        return as_image(torch.stack(outputs, 1), x)


class Rnn(Recurrent):
    def __init__(self, section: Section, x: Tensor) -> None:
        outputs = int(section.get("output", 1))
        hidden = int(section.get("hidden", outputs))
        sizes = {"input": (x.shape[1], hidden), "self": (hidden, hidden), "output": (hidden, outputs)}
        super().__init__(section, sizes, hidden)

    def activated(self, name: str, x: Tensor) -> Tensor:
        functions = {"logistic": torch.sigmoid, "tanh": torch.tanh, "leaky": lambda z: F.leaky_relu(z, 0.1)}
        return functions[self.section.get("activation", "logistic")](self.inner[name](x))

    def step(self, x: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        h = self.activated("input", x) + self.activated("self", h) + flag(self.section, "shortcut") * h
        return self.activated("output", h), h, c


class Gated(Recurrent):
    """By Darknet's names: an inner layer that starts with u reads the input, and one with w the state."""

    orders: dict[str, str]

    def __init__(self, section: Section, x: Tensor) -> None:
        units = int(section.get("output", 1))
        names = self.orders[section.get("weights_order", "alexeyab")].split()
        super().__init__(section, {name: (x.shape[1] if name[0] == "u" else units, units) for name in names}, units)

    def gate(self, letter: str, x: Tensor, h: Tensor) -> Tensor:
        return self.inner["u" + letter](x) + self.inner["w" + letter](h)


class Gru(Gated):
    """nn.GRU resets after the state's product, so it cannot serve."""

    orders = {"alexeyab": "uz ur uh wz wr wh", "pjreddie": "wz wr wh uz ur uh"}

    def step(self, x: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        update, reset = (self.gate(letter, x, h).sigmoid() for letter in "zr")
        total = self.gate("h", x, reset * h)
        h = update * h + (1 - update) * (total.tanh() if flag(self.section, "tanh") else total.sigmoid())
        return h, h, c


class Lstm(Gated):
    orders = {"alexeyab": "wf wi wg wo uf ui ug uo", "pjreddie": "wi wf wo wg ui uf uo ug"}

    def step(self, x: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        c = self.gate("f", x, h).sigmoid() * c + self.gate("i", x, h).sigmoid() * self.gate("g", x, h).tanh()
        h = self.gate("o", x, h).sigmoid() * c.tanh()
        return h, h, c

    def forward(self, x: Tensor) -> Tensor:
        """By nn.LSTM, unless there is normalization."""
        if flag(self.section, "batch_normalize"):
            return super().forward(x)
        joined = {f"{kind}_{side}_l0": torch.cat([getattr(self.inner[first + gate].linear, kind) for gate in "ifgo"])
                  for kind in ("weight", "bias") for side, first in (("ih", "u"), ("hh", "w"))}
        lstm = nn.LSTM(x.shape[1], self.units, batch_first=True, dtype=x.dtype)
        return as_image(torch.func.functional_call(lstm, joined, as_tokens(x))[0], x)


RECURRENT = {"rnn": Rnn, "gru": Gru, "lstm": Lstm}


def language_model(layers: str) -> str:
    return (f"[net] inputs=20 [embedding] vocabulary=30 output=24 {layers} "
            "[conv] filters=30 activation=linear [softmax] spatial=1")


# For parity.py, with spaces for line breaks. At the first step all samples have the same state, so
# normalization would magnify rounding there if epsilon were small.
NORMALIZED = "batch_normalize=1 epsilon=0.01"
SMALL_RECURRENT = {
    "rnn": language_model("[rnn] output=70 hidden=40 activation=tanh [rnn] output=20 shortcut=1"),
    "gru": language_model("[gru] output=70 tanh=1 weights_order=pjreddie [gru] output=20 weights_order=pjreddie"),
    "lstm": language_model("[lstm] output=70 weights_order=pjreddie [lstm] output=20 weights_order=pjreddie"),
    "normalized": language_model(f"[rnn] output=20 activation=tanh {NORMALIZED} [gru] output=20 {NORMALIZED} "
                                 f"[lstm] output=20 {NORMALIZED}"),
}
