"""All that touches Numba. It uses private parts, so pyproject.toml admits only tested versions."""
