"""Measuring a network in training: its loss and F on the validation examples."""

from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np
import torch

from textrbl_ds.baselines.detectors.heads import level_of
from textrbl_ds.baselines.detectors.neural.detector import NeuralDetector
from textrbl_ds.baselines.detectors.neural.network import Network
from textrbl_ds.baselines.training.crops import Cropper
from textrbl_ds.baselines.training.examples import Examples, counts_on
from textrbl_ds.baselines.training.fitting import Schedule, loss_of, make_batch
from textrbl_ds.baselines.training.history import Measurement
from textrbl_ds.builder.degradations.augmentation import degrade_for_training
from textrbl_ds.defaults import Training
from textrbl_ds.video.frames import Frame

LOSS_BATCHES = 4


@dataclass(frozen=True)
class Validator:
    """Every measurement is on the same frames and crops, so two differ only by their weights."""

    examples: Examples
    schedule: Schedule
    device: torch.device

    def _frame(self, number: int) -> Frame:
        """Degraded as the crops are, or learning to see through blur would be judged on sharp photographs."""
        config = self.examples.degrade[number % len(self.examples.degrade)]
        rgb = self.examples.validation[number].frame().rgb
        return Frame(degrade_for_training(rgb, config, np.random.default_rng([number, 3])))

    def _loss(self, network: Network) -> float:
        fixed = Schedule(crop=min(self.schedule.crop, Training.CROP))  # larger ones would only take longer
        cropper = Cropper(replace(self.examples, train=self.examples.validation), fixed.crop, rendered=0)
        batches = (make_batch(cropper, list(network.heads), fixed, number) for number in range(LOSS_BATCHES))
        with torch.no_grad():
            return fmean(loss_of(network, batch, self.device).item() for batch in batches)

    def __call__(self, network: Network, step: int) -> Measurement:
        """The loss and each head's F. They are of the weights as a file would hold them."""
        stored, examples = network.as_stored().to(self.device).eval(), self.examples.validation
        detector = NeuralDetector(stored, self.device)
        found = [detector.by_head(self._frame(number), example.level) for number, example in enumerate(examples)]

        def score(head: str) -> float:
            own = [example for example in examples if example.level == level_of(head)]
            return counts_on(own, [each[head] for each in found if head in each]).f or 0.0

        return Measurement(step, self._loss(stored), {head: score(head) for head in network.heads})
