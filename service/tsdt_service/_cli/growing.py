"""`tsdt learn` with reinforcement learning, which holds the whole table in memory."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from tsdt_service._cli.learning import read_assignments
from tsdt_service._cli.terminal import progress_bar, warn
from tsdt_service._tables.examples import Examples, Roles
from tsdt_service._tables.layout import Layout
from tsdt_service._tables.table import open_table
from tsdt_stream.rl import FittedTree, RLTreeClassifier, Training
from tsdt_stream.rl._config import GROUPS

MAX_CELLS = 20_000_000


def new_agent(solver: Any, seed: int, assignments: Sequence[str]) -> RLTreeClassifier:
    """`--set` takes each group's options by their own names."""
    names = {group: [f.name for f in dataclasses.fields(kind)] for group, kind in GROUPS.items()}
    given = read_assignments(assignments, ["state", *(n for own in names.values() for n in own)])
    groups: dict[str, Any] = {
        group: kind(**{name: given[name] for name in names[group] if name in given})
        for group, kind in GROUPS.items()
    }
    return RLTreeClassifier(solver, state=given.get("state", "path"), seed=seed, **groups)


def grow_on_file(agent: RLTreeClassifier, layout: Layout, roles: Roles) -> FittedTree:
    with open_table(layout, roles.label, warn) as table:
        examples = Examples(table, roles, warn)
        examples.advise(is_shuffled=True)  # the order of rows plays no part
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
        return agent._fit(X, y, advance).best_tree_


def verdict(tree: FittedTree) -> str:
    leaves = f"{tree.n_leaves:,} {'leaf' if tree.n_leaves == 1 else 'leaves'}"
    return f"{leaves} from {tree.to_dict()['n_seen']:,} rows. F1 on those same rows: {tree.f1:.3f}."
