"""What a file gives to the learner, without the learning."""

import pyarrow as pa

from tsdt_cli.files.examples import Examples, Roles
from tsdt_cli.files.layout import Layout
from tsdt_cli.files.table import open_table


def batches_of(file, label="y", *, notes=None, known=None, seed=None, layout=None, **roles):
    warn = ([] if notes is None else notes).append
    with open_table(Layout(file, **layout or {}), label, warn) as table:
        return list(Examples(table, Roles(label, **roles), warn, known).batches(seed))


def features_of(file, label="y", **given):
    return pa.concat_tables(rows.X for rows in batches_of(file, label, **given))
