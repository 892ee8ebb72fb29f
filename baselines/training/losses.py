"""Each head's loss, from its logits, its targets and the weight of each pixel, which is 0 where it does not count."""

import torch
from torch import Tensor
from torch.nn import functional

NEGATIVES = 3  # for each positive pixel
STEEPNESS = 50


def _dice(predicted: Tensor, target: Tensor, weight: Tensor) -> Tensor:
    """Over the whole batch, since many crops hold no text; the mean over channels."""
    weighted, over = predicted * weight, (0, 2, 3)
    shared, total = (weighted * target).sum(over), (weighted * predicted).sum(over) + (target * weight).sum(over)
    return 1 - ((2 * shared + 1) / (total + 1)).mean()


@torch.no_grad()
def _hardest(logits: Tensor, target: Tensor, weight: Tensor) -> Tensor:
    """The weights, with 0 for all but the positives and the highest-scoring negatives."""
    negatives = logits.masked_fill((target > 0) | (weight == 0), -torch.inf)
    sampled = negatives.flatten()[::7]
    count = min(max(int(NEGATIVES * (target * (weight > 0)).sum()), 1000) // 7, len(sampled))
    return weight * ((target > 0) | (negatives >= sampled.topk(count, sorted=False).values.min()))


def _mean(values: Tensor, weight: Tensor) -> Tensor:
    return (values * weight).sum() / (weight.sum() + 1)


def _text_loss(logits: Tensor, text: Tensor, weight: Tensor) -> Tensor:
    return _dice(logits.sigmoid(), text, _hardest(logits, text, weight))


def psenet(logits: Tensor, targets: Tensor, weight: Tensor) -> Tensor:
    """0.7 Dice(text) + 0.3 mean Dice(kernels, on text pixels)."""
    on_text = weight * ((logits[:, :1] > 0) | (targets[:, :1] > 0))
    return 0.7 * _text_loss(logits[:, :1], targets[:, :1], weight) + 0.3 * _dice(
        logits[:, 1:].sigmoid(), targets[:, 1:], on_text
    )


def dbnet(logits: Tensor, targets: Tensor, weight: Tensor) -> Tensor:
    """5 BCE(P) + 10 L1(T) + Dice(B), over 5 so that heads trained together pull alike."""
    kernel, threshold, border = targets.chunk(3, dim=1)
    p, t = logits.sigmoid().chunk(2, dim=1)
    entropy = functional.binary_cross_entropy_with_logits(logits[:, :1], kernel, reduction="none")
    binary = _dice((STEEPNESS * (p - t)).sigmoid(), kernel, weight)
    return (
        _mean(entropy, _hardest(logits[:, :1], kernel, weight))
        + 2 * _mean((t - threshold).abs(), border * weight)
        + binary / 5
    )


def jiang(logits: Tensor, targets: Tensor, weight: Tensor) -> Tensor:
    """Dice on the text and on the central region, and smooth L1 on the distance there."""
    text, centre, distance = targets.chunk(3, dim=1)
    error = functional.smooth_l1_loss(logits[:, 2:], distance, reduction="none", beta=0.2)
    central = _dice(logits[:, 1:2].sigmoid(), centre, weight)
    return 0.5 * _text_loss(logits[:, :1], text, weight) + 0.5 * central + 0.25 * _mean(error, centre * weight)


LOSSES = {"psenet": psenet, "dbnet": dbnet, "jiang": jiang}
