"""One hosted model: a learner, with its known ids and sources, its scores and its release."""

import secrets
from collections.abc import Mapping, Sequence, Set
from typing import Any

from tsdt_service._api.errors import as_bad_input
from tsdt_service._api.messages import Amendment
from tsdt_service._api.parameters import Parameters
from tsdt_service._model.decisions import Backlog
from tsdt_service._model.delay import DelayMeter
from tsdt_service._model.ledger import Ledger
from tsdt_service._model.sources import Sources
from tsdt_service._model.trial import Record, Trial
from tsdt_service._model.view import View
from tsdt_service._model.watch import InputWatch
from tsdt_stream import Tree
from tsdt_stream._data.nesting import Excluded
from tsdt_stream._engine import Engine, RootSplit
from tsdt_stream._metrics.recorder import Recorder
from tsdt_stream._metrics.scoreboard import Board, board_for
from tsdt_stream._tree.inputs.profile import Profile

_RIVALS_LAG = 1.02
_PROFILE_LAG = 0.25  # of the rows held
_MOST_PROFILES = 100
# What a view takes: for each node, each of its counts, and each pair of classes.
_NODE_BYTES, _COUNT_BYTES, _CONFUSION_BYTES = 1000, 24, 16


class HostedModel:
    """Used by one thread at a time. `learning` and `amending` change it."""

    _warned_of: Set[Any]

    def __init__(self, name: str, parameters: Parameters, engine: Engine, board: Board) -> None:
        self.name, self.parameters = name, parameters
        self.instance_id = secrets.token_hex(4)
        self.ledger, self.sources = Ledger(), Sources()
        self.recorder, self.delays = Recorder(board), DelayMeter()
        self.backlog = Backlog()  # as the record of decisions has it
        self.n_excused = 0  # predictions that had expired when the time to wait was last changed
        self.n_foreign = 0  # what replacing the learner has added to `n_seen`
        self.n_changes = 0  # other than by learning
        self.last_event: float | None = None  # when the last event was learnt
        self.trial: Trial | None = None
        self.served_since = 0  # the events learnt when `trial` was last changed
        self.amendments: list[Amendment] = []  # that the history does not have yet
        self.profiles: dict[int, Profile | None] = {}  # by release, of the rows held at its making
        self.records: dict[int, Record] = {}  # by release. Views share it, so it is only replaced.
        self.watch = InputWatch()
        self._host(engine)
        self.skip_warnings()

    @classmethod
    def new(cls, name: str, parameters: Parameters) -> "HostedModel":
        with as_bad_input():
            return cls(name, parameters, parameters.new_engine(), board_for(parameters.task)())

    @property
    def n_bytes(self) -> int:
        n_classes, release = len(self.engine.classes), self.trial and self.trial.release
        n_nodes = self.engine.size["n_nodes"] + (2 * release.tree.n_leaves if release else 0)
        shown = n_nodes * (_NODE_BYTES + _COUNT_BYTES * n_classes) + _CONFUSION_BYTES * n_classes**2
        parts = self.engine, self.ledger, self.sources, self.watch
        return shown + sum(part.n_bytes for part in parts)

    def view(self) -> View:
        tree = self.engine.tree  # Reading the tree first flushes rows to the recorder.
        facts = {"name": self.name, **self.engine.summary, "parameters": self.parameters}
        facts["warnings"] += self._backlog_warnings().values()
        scores = self.recorder.scoreboard(len(tree.classes))
        serving = self.trial.view(len(tree.classes), self.excluded) if self.trial else None
        return View(
            tree, scores, facts, self.backlog, self.instance_id, self.n_changes,
            self._current_rivals(tree), self.last_event, self.served_since, self.delays.rows,
            serving, self.watch, self._served_profile(tree, facts["n_rows_held"]), self.records,
            self.engine.n_set_aside,
        )  # fmt: skip

    def note_release(self, number: int, tree: Tree) -> None:
        served = self.trial and self.trial.release.number
        for older in [each for each in self.profiles if each != served][:-_MOST_PROFILES]:
            del self.profiles[older]
        self.profiles[number] = self.engine.profile(tree)

    def serve(self, trial: Trial | None) -> None:
        """Serve the trial's release, or with None the learner's latest tree."""
        self.trial, self.served_since = trial, self.engine.n_seen
        self.n_changes += 1
        self.skip_warnings()

    def swap_engine(self, engine: Engine) -> None:
        """Go on with another learner. The scores stay, so it must have the same classes."""
        if engine.tree.version != self.engine.tree.version:
            self.recorder.changed("structure", engine.tree)
        self.n_changes += 1
        self._host(engine)

    def new_warnings(self) -> list[str]:
        warnings, known = self._warnings(), self._warned_of
        self._warned_of = warnings.keys()
        return [text for subject, text in warnings.items() if subject not in known]

    def skip_warnings(self) -> None:
        """No receipt will repeat the warnings that now hold."""
        self._warned_of = self._warnings().keys()

    def _host(self, engine: Engine) -> None:
        self.engine, self.excluded = engine, Excluded(engine.parameters.get("exclude") or ())
        self.rivals: Sequence[RootSplit] = ()  # kept here, since a learner loses them in a reload
        self._rivals_as_of = 0, 0  # the tree's version, and the rows seen
        self._profile: Profile | None = None  # of the learner's latest tree
        self._profile_as_of = -1, 0
        engine.listen(self.recorder)

    def _served_profile(self, tree: Tree, n_rows_held: int) -> Profile | None:
        if self.trial:
            if (release := self.trial.release).number not in self.profiles:
                self.note_release(release.number, release.tree)
            return self.profiles[release.number]
        version, n_seen = self._profile_as_of
        if tree.version != version or tree.n_seen > n_seen + _PROFILE_LAG * n_rows_held:
            self._profile, self._profile_as_of = (
                self.engine.profile(tree),
                (tree.version, tree.n_seen),
            )
        return self._profile

    def _current_rivals(self, tree: Tree) -> Sequence[RootSplit]:
        """The rival first splits. They may lag, since wording them costs more than an event."""
        version, n_seen = self._rivals_as_of
        if tree.version != version or tree.n_seen > n_seen * _RIVALS_LAG:
            self.rivals = self.engine.root_splits() or self.rivals
            self._rivals_as_of = tree.version, tree.n_seen
        return self.rivals

    def _warnings(self) -> Mapping[Any, str]:
        of_trial = self.trial.warnings(self.excluded) if self.trial else {}
        return {**self.engine.warnings, **self._backlog_warnings(), **of_trial}

    def _backlog_warnings(self) -> dict[Any, str]:
        if not (n_expired := self.backlog.n_expired - self.n_excused):
            return {}
        limits = "pending_seconds" + " or max_pending" * bool(self.parameters.max_pending)
        return {
            "expired": f"{n_expired:,} prediction(s) expired with no label, and so cannot be "
            f"learnt; if their labels are only late, raise {limits}"
        }
