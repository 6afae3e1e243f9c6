"""Print a CSV file of made-up card transactions, about 1% of which are fraud. It takes a seed."""

import sys

import numpy as np
import pandas as pd

N_ROWS = 50_000

rng = np.random.default_rng(int(sys.argv[1]) if sys.argv[1:] else 0)
amount, hour = rng.lognormal(4, 1, N_ROWS).round(2), rng.integers(24, size=N_ROWS)
merchant, channel = rng.integers(300, size=N_ROWS), rng.choice(["shop", "web", "phone"], N_ROWS)
risk = np.select(
    [merchant < 4, (amount > 400) & (channel == "web"), (hour < 5) & (channel != "shop")],
    [0.2, 0.3, 0.02],
    0.002,
)
columns = {"id": [f"t{row}" for row in range(N_ROWS)], "amount": amount, "hour": hour}
columns |= {"merchant": [f"m{code}" for code in merchant], "channel": channel}
columns |= {"outcome": np.where(rng.random(N_ROWS) < risk, "fraud", "ok")}
pd.DataFrame(columns).to_csv(sys.stdout, index=False)
