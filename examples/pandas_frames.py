"""Group totals and rolling statistics in pandas that no order of rows and no outlier can move."""

import numpy as np
import pandas as pd  # type: ignore[import-untyped]

import sumscope

random = np.random.default_rng(0)
amounts = random.standard_normal(30_000) * 10.0 ** random.integers(0, 9, 30_000)
sales = pd.DataFrame({"region": random.choice(["east", "north", "west"], 30_000), "paid": amounts})

orders = [sales.sample(frac=1, random_state=seed) for seed in range(8)]
plain = {tuple(rows.groupby("region")["paid"].sum()) for rows in orders}
exact = {tuple(sumscope.grouped(rows, "region")["paid"]) for rows in orders}
print(f"8 orders of the rows: pandas gives {len(plain)} results, and sumscope {len(exact)}")
assert len(exact) == 1

# The results have pandas' labels, so they can be assigned back.
days = pd.date_range("2024-01-01", periods=7)
prices = pd.DataFrame({"price": [90.0, 0.1, 0.2, 0.4, 0.3, 0.3, 0.3]}, index=days)
prices["pandas"] = prices["price"].rolling(3).std()
prices["exact"] = sumscope.rolling(prices["price"], 3, "std", ddof=1)
print(prices.to_string(float_format="{:.17g}".format))
assert prices["exact"].iloc[3] == sumscope.std([0.1, 0.2, 0.4], ddof=1)
