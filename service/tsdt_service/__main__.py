"""The `tsdt` program."""

from tsdt_service._cli import app

if __name__ == "__main__":
    app(prog_name="tsdt")
