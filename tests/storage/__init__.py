"""What users stored with each release still opens. The files are never rewritten."""

import pytest

pytest.register_assert_rewrite("tests.storage.expected")
