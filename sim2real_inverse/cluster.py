"""Running joblib's jobs on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager

from sim2real_inverse.errors import InputError, one_line, require_extra

_PATIENCE = 10  # s for the scheduler to answer


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Meanwhile, jobs go to the scheduler at this address. With none, they stay on this machine."""
    if address is None:
        yield
        return
    require_extra("distributed", "cluster", "--cluster")
    from distributed import Client
    from joblib import parallel_config

    try:
        client = Client(address, timeout=_PATIENCE)
    except (OSError, ValueError) as error:
        raise InputError(f"--cluster: no Dask scheduler at {address}: {one_line(error)}") from None
    with client, parallel_config(backend="dask"):
        if not client.nthreads():
            raise InputError(f"--cluster: the scheduler at {address} has no workers")
        yield
