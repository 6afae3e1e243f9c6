"""What each release promised. These tests and their files are added to, and never rewritten."""

import pytest

pytest.register_assert_rewrite("tests.release.program_1")
