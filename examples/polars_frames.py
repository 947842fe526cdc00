"""Group totals and running sums in Polars, with the same bits for any chunks and order of rows."""

import numpy as np
import polars as pl  # type: ignore[import-not-found]

import sumscope

random = np.random.default_rng(0)
amounts = random.standard_normal(30_000) * 10.0 ** random.integers(0, 9, 30_000)
sales = pl.DataFrame({"region": random.choice(["east", "north", "west"], 30_000), "paid": amounts})

layouts = [
    pl.concat(sales.sample(fraction=1, shuffle=True, seed=rows).iter_slices(rows), rechunk=False)
    for rows in (30_000, 7000, 1000, 333)
]
plain = {tuple(x.group_by("region").sum().sort("region")["paid"]) for x in layouts}
exact = {tuple(sumscope.grouped(x, "region")["paid"]) for x in layouts}
print(f"4 layouts of the rows: Polars gives {len(plain)} results, and sumscope {len(exact)}")
assert len(exact) == 1

# Inside an expression: each region's balance, which ends at its exact total.
balance = pl.col("paid").map_batches(sumscope.cumsum, return_dtype=pl.Float64).over("region")
ledger = sales.with_columns(balance=balance)
closing = ledger.group_by("region").last().sort("region")
assert {tuple(closing["balance"])} == exact
