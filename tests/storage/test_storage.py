import io
import json
import random
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from tests.naive import old_fields
from tests.streams import feed, learnt, mixed, signs
from tsdt_stream import ModelFileError, TSDTClassifier
from tsdt_stream._storage import archive as saved

FORMATS = Path(__file__).parents[1] / "formats"


@pytest.fixture
def path(tmp_path):
    learnt(mixed(300)).save(tmp_path / "model.tsdt")
    return tmp_path / "model.tsdt"


def rewrite(path, name, change):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    members[name] = change(members[name])
    with zipfile.ZipFile(path, "w") as archive:
        for member, data in members.items():
            archive.writestr(member, data)


@pytest.mark.parametrize("format", [1, 2, 3])
def test_each_format_still_opens_and_learns(format):
    model = TSDTClassifier.load(FORMATS / f"model-{format}.tsdt")
    expected = json.loads((FORMATS / f"model-{format}.json").read_text())
    assert old_fields(model.to_dict(), expected) == expected
    assert model.objective == ("accuracy" if format == 1 else "auto")
    assert feed(model, mixed(500)).summary["n_seen"] == expected["n_seen"] + 500


def test_parameters_names_and_labels_keep_their_types(tmp_path):
    rows = [({("pair", 1): x["a"], 7: int(y), "é\ud800": y}, y or "") for x, y in signs(60)]
    model = learnt(rows, nominal_attributes=[7], effort=np.float32(2), seed=np.int64(-3))
    model.save(tmp_path / "model")
    loaded = TSDTClassifier.load(str(tmp_path / "model"))
    assert repr(loaded.to_dict()) == repr(model.to_dict())
    assert loaded._get_params() == model._get_params()


def test_an_empty_model_can_be_saved(tmp_path):
    TSDTClassifier(seed=0).save(tmp_path / "model")
    resumed = feed(TSDTClassifier.load(tmp_path / "model"), signs(99))
    assert resumed.to_dict() == learnt(signs(99)).to_dict()


def test_a_newer_file_asks_for_an_upgrade(path):
    rewrite(path, "model.json", lambda text: json.dumps(json.loads(text) | {"format": 99}))
    with pytest.raises(ModelFileError, match=r"format 99.*upgrade"):
        TSDTClassifier.load(path)


def test_damage_is_reported_and_never_misread(path):
    rng, whole, expected = random.Random(0), path.read_bytes(), TSDTClassifier.load(path).to_dict()
    for data in (b"", b"age,plan\n", whole[:-30], whole[: len(whole) // 2]):
        path.write_bytes(data)
        with pytest.raises(ModelFileError, match="damaged, or is not a saved model"):
            TSDTClassifier.load(path)
    n_refused = 0
    for at in rng.sample(range(len(whole)), 200) + list(range(len(whole) - 200, len(whole))):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        try:
            assert TSDTClassifier.load(path).to_dict() == expected
        except ModelFileError:
            n_refused += 1
    assert n_refused > 200


@pytest.mark.parametrize(
    "member", ["labels", "columns", "values", "cuts", "bin_of", "memory", "answers", "scores"]
)
def test_contents_out_of_range_never_reach_a_kernel(path, member):
    rewrite(path, member, lambda data: random.Random(0).randbytes(len(data)))
    with pytest.raises(ModelFileError, match="damaged"):
        TSDTClassifier.load(path)


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    def full_disk(_descriptor):
        raise OSError(28, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match=r"No space left.*model\.tsdt"):
        learnt(signs(10)).save(path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


def edit_header(path, change):
    def edited(text):
        change(header := json.loads(text))
        return json.dumps(header)

    rewrite(path, "model.json", edited)


def test_a_model_that_lacks_a_parameter_opens_whole_with_its_declared_value(path):
    expected = TSDTClassifier.load(path)
    edit_header(path, lambda header: header["settings"].pop("max_depth"))
    model = TSDTClassifier.load(path)
    assert (model.max_depth, model.tree) == (16, expected.tree)


def test_a_parameter_from_a_newer_release_asks_for_an_upgrade(path):
    edit_header(path, lambda header: header["settings"].update(colour="red"))
    with pytest.raises(ModelFileError, match="no parameter 'colour'; upgrade"):
        TSDTClassifier.load(path)


def test_a_migration_runs_on_older_files_only(path, monkeypatch):
    def raise_version(archive):
        archive.header["version"] += 1000

    version = TSDTClassifier.load(path).tree.version
    monkeypatch.setattr(saved, "MIGRATIONS", [*saved.MIGRATIONS, raise_version])
    TSDTClassifier.load(path).save(path)
    assert TSDTClassifier.load(io.BytesIO(path.read_bytes())).tree.version == version + 1000


@pytest.mark.slow
def test_files_that_are_well_formed_but_inconsistent_are_refused_or_go_on_soundly():
    command = [sys.executable, "-m", "tests.storage.fuzz_files", "0", "500"]
    run = subprocess.run(
        command, cwd=FORMATS.parents[1], capture_output=True, text=True, check=False
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert 50 < int(run.stdout.split()[0]) < 450
