"""Two of torch's layers, changed so that a network trains alike on every device. Importing this needs torch."""

import torch
from torch import Tensor, nn


class InputLayer(nn.Linear):  # type: ignore[misc]
    """The first layer, which does most of the work. It takes half precision, and uses it where that is faster."""

    def forward(self, values: Tensor) -> Tensor:
        """The outputs, in single precision."""
        if values.dtype == torch.float32 or not has_fast_halves(values.device):
            return super().forward(values.float())
        return nn.functional.linear(values, self.weight.to(values.dtype)).float() + self.bias


def has_fast_halves(device: torch.device) -> bool:
    """Whether the hardware multiplies in bfloat16. Elsewhere torch would emulate that, many times more slowly."""
    if device.type == "cuda":
        return bool(torch.cuda.get_device_capability(device) >= (8, 0))
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())


class Dropout(nn.Dropout):  # type: ignore[misc]
    """Its draws are the processor's, so that one seed gives the same ones on every device."""

    def forward(self, values: Tensor) -> Tensor:
        """The values, of which some are set to 0 in training."""
        if not (self.training and self.p):
            return values
        return values * torch.empty(values.shape).bernoulli_(1 - self.p).div_(1 - self.p).to(values.device)
