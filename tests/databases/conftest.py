"""PostgreSQL and MySQL, each started on loopback in a folder of its own."""

import os
import pwd
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pymysql
import pytest
import tenacity

from loadtests.servers import free_port


@contextmanager
def running(initialise, start, connect):
    """The commands have `{}` for the folder. PostgreSQL will not run as root."""
    user = pwd.getpwnam("nobody").pw_uid if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        shutil.chown(folder, os.geteuid() if user is None else user)
        options = {"user": user, "cwd": folder, "stdout": log, "stderr": log}
        subprocess.run([part.format(folder) for part in initialise], check=True, **options)
        with subprocess.Popen([part.format(folder) for part in start], **options) as server:
            try:
                wait = {"stop": tenacity.stop_after_delay(90), "wait": tenacity.wait_fixed(0.2)}
                with tenacity.Retrying(**wait, reraise=True)(connect) as connection:
                    yield connection
            finally:
                server.terminate()


@pytest.fixture(scope="session")
def postgres():
    port = free_port()
    with running(
        ["initdb", "-D", "{}/data", "-U", "tests", "-E", "UTF8", "--no-locale", "--no-sync"],
        ["postgres", "-D", "{}/data", "-k", "{}", "-h", "127.0.0.1", "-p", str(port), "-F"],
        lambda: psycopg.connect(
            host="127.0.0.1", port=port, user="tests", dbname="postgres", autocommit=True
        ),
    ) as connection:
        yield connection.cursor()


@pytest.fixture(scope="session")
def mysql():
    port, command = free_port(), ["mysqld", "--no-defaults", "--datadir={}/data"]
    with running(
        [*command, "--initialize-insecure"],
        [
            *command,
            "--bind-address=127.0.0.1",
            f"--port={port}",
            "--socket={}/socket",
            "--mysqlx=OFF",
        ],
        lambda: pymysql.connect(host="127.0.0.1", port=port, user="root", autocommit=True),
    ) as connection:
        cursor = connection.cursor()
        cursor.execute("CREATE DATABASE tests")
        cursor.execute("USE tests")
        yield cursor
