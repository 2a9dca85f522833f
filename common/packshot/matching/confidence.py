"""Evidence to probabilities, by a small fitted model. `python -m benchmarks confidence` fits it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from packshot.arrays import Array, Floats
from packshot.matching.examination import Evidence

MODEL_FILE = Path(__file__).with_suffix(".json")


@dataclass(frozen=True, slots=True)
class Model:
    """A candidate's log odds against "none of them": a linear term, and one small hidden layer."""

    names: list[str]
    mean: Array
    spread: Array
    linear: Array  # (names + 1,) the last is the bias
    hidden: Array  # (names + 1, units)
    output: Array  # (units,)

    def inputs(self, evidence: Sequence[Evidence]) -> Floats:
        values = np.array([[row[name] for name in self.names] for row in evidence]).reshape(-1, len(self.names))
        return np.column_stack([(values - self.mean) / self.spread, np.ones(len(values))])

    def confidences(self, evidence: Sequence[Evidence]) -> list[float]:
        """They sum to less than 1, and the rest is the chance that the photo shows none of the candidates."""
        inputs = self.inputs(evidence)
        odds = np.exp(np.minimum(inputs @ self.linear + np.tanh(inputs @ self.hidden) @ self.output, 50))
        return [float(each) for each in odds / (1 + odds.sum())]


@cache
def fitted_model() -> Model:
    fields = json.loads(MODEL_FILE.read_bytes())
    return Model(fields.pop("names"), **{name: np.array(values) for name, values in fields.items()})
