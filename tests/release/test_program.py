import os

import pytest

from tests.release import program_1

# A later release may warn about doubtful data.
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]


@pytest.mark.parametrize("part", program_1.PARTS, ids=lambda part: part.__name__)
def test_a_program_for_the_first_release_still_runs(part, tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("TSDT_")]:
        monkeypatch.delenv(name)
    part(tmp_path)
