"""The `sim2real-inverse` command."""

import os
import sys

from sim2real_inverse.errors import InputError, printable
from sim2real_inverse.process import use_one_thread


def main() -> None:
    """Runs a verb. Bad input is one line and status 2."""
    use_one_thread()
    # Worker processes are then to import nothing from the working folder either.
    os.environ.setdefault("PYTHONSAFEPATH", "1")
    try:
        from sim2real_inverse.cli.app import app

        app(prog_name="sim2real-inverse")
    except (InputError, OSError) as error:
        print(f"error: {printable(error)}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
