"""The maximum mean discrepancy (Gretton et al. 2012), as a loss on features (Long et al. 2015)."""

import torch

_WIDTHS = (0.25, 0.5, 1.0, 2.0, 4.0)  # Of the Gaussian kernels, by the median squared distance.


def discrepancy(simulated: torch.Tensor, real: torch.Tensor) -> torch.Tensor:
    """Its square, for batches of one size."""
    both = torch.cat([simulated, real])
    squares = (both[:, None] - both).square().sum(2)
    usual = squares.detach().median() + 1e-9
    kernel = torch.stack([torch.exp(-squares / (width * usual)) for width in _WIDTHS]).mean(0)
    signs = torch.cat([torch.ones(len(simulated)), -torch.ones(len(real))]) / len(real)
    return signs @ kernel @ signs
