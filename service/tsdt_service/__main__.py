"""The `tsdt` program."""

import gc

from tsdt_service._cli import app


def main() -> None:
    # Imports make a great many objects that last, and walking them takes a tenth of a short run.
    gc.set_threshold(100_000)
    try:
        app(prog_name="tsdt")
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
