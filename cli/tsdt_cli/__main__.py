"""The `tsdt` program."""

from tsdt_cli.commands import app

if __name__ == "__main__":
    app(prog_name="tsdt")
