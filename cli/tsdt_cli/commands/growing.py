"""`tsdt learn` with reinforcement learning, which holds the whole table in memory."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from tsdt_cli.commands.learning import read_assignments
from tsdt_cli.commands.report import describe_size
from tsdt_cli.commands.terminal import progress_bar, warn
from tsdt_cli.files.examples import Examples, Roles
from tsdt_cli.files.layout import Layout
from tsdt_cli.files.table import open_table
from tsdt_stream.rl import FittedTree, Growth, Rewards, RLTreeClassifier, Training

MAX_CELLS = 20_000_000


def new_agent(solver: Any, seed: int, assignments: Sequence[str]) -> RLTreeClassifier:
    """`--set` names an option without its group: max_splits, not growth__max_splits."""
    paths = {"state": "state"}
    for kind in (Growth, Rewards, Training):
        group = kind.__name__.lower()
        paths |= {field.name: f"{group}__{field.name}" for field in dataclasses.fields(kind)}
    given = {paths[name]: value for name, value in read_assignments(assignments, paths).items()}
    return RLTreeClassifier(solver, seed=seed).set_params(**given)


def grow_on_file(agent: RLTreeClassifier, layout: Layout, roles: Roles) -> FittedTree:
    with open_table(layout, roles.label, warn) as table:
        if table.source.declared.weight:
            raise ValueError("the file's rows have weights, which this learner does not take")
        examples = Examples(table, roles._replace(reads_times=False), warn)
        examples.advise()
        batches, n_cells = [], 0
        for batch in examples.batches(None):
            batches.append(batch)
            n_cells += batch.X.num_rows * batch.X.num_columns
            if n_cells > MAX_CELLS:
                raise ValueError(
                    f"this learner takes {MAX_CELLS:,} cells; the default has no limit"
                )
    agent.nominal_attributes = examples.numbers_as_categories
    X, y = pa.concat_tables(b.X for b in batches), np.concatenate([b.y for b in batches])
    with progress_bar(
        "Training", lambda: (agent.training or Training()).episodes, "episodes"
    ) as advance:
        return agent.fit(X, y, progress=advance).best_tree_


def verdict(tree: FittedTree) -> str:
    return f"{describe_size(tree.tree)} F1 on those same rows: {tree.f1:.3f}."
