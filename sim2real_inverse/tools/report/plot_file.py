"""A plot as a file of its own."""

import io
from pathlib import Path
from typing import TYPE_CHECKING

from sim2real_inverse.outputs import write_output

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def save_plot(figure: "Figure", path: Path, dpi: int) -> None:
    """A PNG, marked as the suite's so that a later one may replace it."""
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=dpi, metadata={"Software": "sim2real_inverse"})
    write_output(path, image.getvalue())
