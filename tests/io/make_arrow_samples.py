"""Writes one small table as Parquet, Feather and an Arrow stream, with pyarrow."""

from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

SAMPLES = Path(__file__).parent / "samples"

table = pa.table(
    {
        "town": pa.array(["Oslo", "Bern", None, "Oslo"]).dictionary_encode(),
        "day": [date(2024, 1, 5)] * 2 + [date(2023, 12, 31)] * 2,
        "id": [2**53 + 1, None, 0, 2**53 + 1],
        "amount": [1.5, None, 0.25, 8],
        "pair": pa.array([[1, 2], None, [3, None], [5, 6]], pa.list_(pa.float32(), 2)),
    }
)
pq.write_table(table, SAMPLES / "sales.parquet", row_group_size=3, write_page_checksum=True)
packed = pa.ipc.IpcWriteOptions(compression="lz4")
with pa.ipc.new_file(SAMPLES / "sales.feather", table.schema, options=packed) as writer:
    writer.write_table(table, max_chunksize=3)
with pa.ipc.new_stream(SAMPLES / "sales.arrows", table.schema) as writer:
    writer.write_table(table, max_chunksize=3)
