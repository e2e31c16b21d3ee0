"""The NumPy twins of the learners' networks: from a row of features and a memory, to an action and the next memory."""

from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]

ACTIVATIONS = {"relu": lambda x: np.maximum(x, 0, out=x), "tanh": lambda x: np.tanh(x, out=x)}


class Perceptron:
    """Perhaps behind an LSTM. It gives the mean of a Gaussian, or the logits of each choice."""

    def __init__(self, header: dict[str, Any], arrays: Arrays) -> None:
        self.header, self.arrays, self.counts = header, arrays, header.get("action", {}).get("counts")
        self.layers = max(1, sum(name.startswith("weight.") for name in arrays))
        self.memory_size = 2 * header.get("lstm", 0)

    def needed(self) -> list[str]:
        names = [f"{kind}.{layer}" for layer in range(self.layers) for kind in ("weight", "bias")]
        names += ["lstm.weight", "lstm.bias"] if self.memory_size else []
        if self.header.get("varying_deviation"):
            return [*names, "deviation.weight", "deviation.bias"]
        return names if self.counts else [*names, "action_deviation"]

    def act(self, x: np.ndarray, memory: np.ndarray, deterministic: bool) -> tuple[np.ndarray, np.ndarray]:
        arrays = self.arrays
        if self.memory_size:
            x, memory = self._lstm(x, memory)
        for layer in range(self.layers - 1):
            x = x @ arrays[f"weight.{layer}"]
            x += arrays[f"bias.{layer}"]
            x = ACTIVATIONS[self.header["activation"]](x)
        outputs = x @ arrays[f"weight.{self.layers - 1}"] + arrays[f"bias.{self.layers - 1}"]
        if self.counts:
            return choose(outputs, self.counts, deterministic), memory
        if not deterministic:
            outputs += self._deviation(x) * np.random.standard_normal(outputs.shape)
        return np.tanh(outputs) if self.header.get("squashed") else outputs, memory

    def _deviation(self, x: np.ndarray) -> np.ndarray:
        if not self.header.get("varying_deviation"):
            return self.arrays["action_deviation"]
        return np.exp(np.clip(x @ self.arrays["deviation.weight"] + self.arrays["deviation.bias"], -20, 2))

    def _lstm(self, x: np.ndarray, memory: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        hidden, cell = np.split(memory, 2, axis=-1)
        gates = joined(x, hidden) @ self.arrays["lstm.weight"] + self.arrays["lstm.bias"]
        admit, keep, candidate, emit = np.split(gates, 4, axis=-1)
        cell = sigmoid(keep) * cell + sigmoid(admit) * np.tanh(candidate)
        hidden = sigmoid(emit) * np.tanh(cell)
        return hidden, joined(hidden, cell)


def choose(logits: np.ndarray, counts: list[int], deterministic: bool) -> np.ndarray:
    """The index of one option for each choice. The largest logit after Gumbel noise is a draw from their softmax."""
    if not deterministic:
        logits = logits + np.random.gumbel(size=logits.shape)
    return np.stack([each.argmax(axis=-1) for each in np.split(logits, np.cumsum(counts)[:-1], axis=-1)], axis=-1)


def one_hot(chosen: np.ndarray, counts: list[int]) -> np.ndarray:
    return joined(*(chosen[..., i, None] == np.arange(n) for i, n in enumerate(counts))).astype(np.float32)


def joined(*parts: np.ndarray) -> np.ndarray:
    return np.concatenate(parts, axis=-1)


def sigmoid(x: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * x)  # which cannot overflow
