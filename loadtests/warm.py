"""Imported by the process from which servers are forked, so that each starts with its kernels."""

import tsdt_cli.commands  # noqa: F401
from tsdt_service._warming import warm_up

warm_up()
