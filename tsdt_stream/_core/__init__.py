"""What every layer uses: compiled kernels, errors, limits and declared parameters."""
