"""Print a CSV file of made-up deliveries. Whether one was late is known only hours later."""

import sys

import numpy as np
import pandas as pd

N_ROWS = 6000

rng = np.random.default_rng(0)
ordered = pd.Timestamp("2025-03-03") + pd.to_timedelta(rng.integers(8 * 7 * 1440, size=N_ROWS), "m")
km = rng.gamma(3, 4, N_ROWS).round(1)
is_rush = (ordered.day_of_week < 5) & (ordered.hour >= 16) & (ordered.hour < 19)
is_late = rng.random(N_ROWS) < np.select([is_rush, km > 20], [0.8, 0.6], 0.1)
delivered = ordered + pd.to_timedelta(rng.integers(60, 600, N_ROWS) + 240 * is_late, "m")
columns = {"ordered": ordered, "delivered": delivered, "km": km, "late": is_late}
pd.DataFrame(columns).to_csv(sys.stdout, index=False)
