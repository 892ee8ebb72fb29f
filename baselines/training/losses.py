"""Each head's loss, from its logits, its targets and the mask of pixels that count."""

import torch
from torch import Tensor
from torch.nn import functional

NEGATIVES = 3  # for each positive pixel
STEEPNESS = 50


def _dice(predicted: Tensor, target: Tensor, mask: Tensor) -> Tensor:
    """Over the whole batch, since many crops hold no text; the mean over channels."""
    predicted, target, over = predicted * mask, target * mask, (0, 2, 3)
    return 1 - ((2 * (predicted * target).sum(over) + 1) / (predicted.square().sum(over) + target.sum(over) + 1)).mean()


@torch.no_grad()
def _hardest(logits: Tensor, target: Tensor, valid: Tensor) -> Tensor:
    """The mask of the positives and the highest-scoring negatives."""
    negatives = logits.masked_fill((target > 0) | (valid == 0), -torch.inf)
    sampled = negatives.flatten()[::7]
    count = min(max(int(NEGATIVES * (target * valid).sum()), 1000) // 7, len(sampled))
    return valid * ((target > 0) | (negatives >= sampled.topk(count, sorted=False).values.min()))


def _mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / (mask.sum() + 1)


def _text_loss(logits: Tensor, text: Tensor, valid: Tensor) -> Tensor:
    return _dice(logits.sigmoid(), text, _hardest(logits, text, valid))


def psenet(logits: Tensor, targets: Tensor, valid: Tensor) -> Tensor:
    """0.7 Dice(text) + 0.3 mean Dice(kernels, on text pixels)."""
    on_text = valid * ((logits[:, :1] > 0) | (targets[:, :1] > 0))
    return 0.7 * _text_loss(logits[:, :1], targets[:, :1], valid) + 0.3 * _dice(
        logits[:, 1:].sigmoid(), targets[:, 1:], on_text
    )


def dbnet(logits: Tensor, targets: Tensor, valid: Tensor) -> Tensor:
    """5 BCE(P) + 10 L1(T) + Dice(B), over 5 so that heads trained together pull alike."""
    kernel, threshold, border = targets.chunk(3, dim=1)
    p, t = logits.sigmoid().chunk(2, dim=1)
    entropy = functional.binary_cross_entropy_with_logits(logits[:, :1], kernel, reduction="none")
    binary = _dice((STEEPNESS * (p - t)).sigmoid(), kernel, valid)
    return (
        _mean(entropy, _hardest(logits[:, :1], kernel, valid))
        + 2 * _mean((t - threshold).abs(), border * valid)
        + binary / 5
    )


def jiang(logits: Tensor, targets: Tensor, valid: Tensor) -> Tensor:
    """Dice on the text and on the central region, and smooth L1 on the distance there."""
    text, centre, distance = targets.chunk(3, dim=1)
    error = functional.smooth_l1_loss(logits[:, 2:], distance, reduction="none", beta=0.2)
    central = _dice(logits[:, 1:2].sigmoid(), centre, valid)
    return 0.5 * _text_loss(logits[:, :1], text, valid) + 0.5 * central + 0.25 * _mean(error, centre * valid)


LOSSES = {"psenet": psenet, "dbnet": dbnet, "jiang": jiang}
