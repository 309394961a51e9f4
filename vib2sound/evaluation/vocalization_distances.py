"""The plain functions of `metrics.py` as a metric for `evaluate.load`, which needs no network for a local file."""

from typing import Any

import datasets
import evaluate
import numpy as np

from vib2sound.evaluation.metrics import score_vocalization  # `evaluate` runs a copy of this file, outside the package


class VocalizationDistances(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        waveform = datasets.List(datasets.Value("float32"))
        return evaluate.MetricInfo(
            description="Mean Euclidean, cosine and Spearman distances of spectrograms, and SI-SDR improvement.",
            citation="Akahoshi et al. (2025), doi:10.1101/2025.05.08.652866",
            inputs_description="For each vocalization three waveforms: predicted, clean, and the mixture it was in.",
            features=datasets.Features(dict.fromkeys(["predictions", "references", "mixtures"], waveform)),
        )

    def _compute(self, predictions: Any, references: Any, mixtures: Any) -> dict[str, float]:
        triples = zip(predictions, references, mixtures, strict=True)
        scores = [score_vocalization(*map(np.asarray, waveforms)) for waveforms in triples]
        return {name: float(np.mean([each[name] for each in scores])) for name in scores[0]}
