import pyarrow as pa
import pytest
from pyarrow import csv, parquet

from sensor.errors import UsageError
from sensor.tables.writer import TableWriter

BATCH = pa.record_batch({"Flow Bytes/s": [1.5, 2.25], "flag": ["SF", 'a,"b"']})


def read(path):
    return parquet.read_table(path) if path.suffix == ".parquet" else csv.read_csv(path)


@pytest.mark.parametrize("name", ["t.csv", "t.CSV", "t.csv.gz", "t.csv.bz2", "t.csv.zst", "t.parquet"])
@pytest.mark.parametrize("batches", [0, 3])
def test_arrow_reads_back_what_was_written(name, batches, tmp_path):
    with TableWriter(tmp_path / name, BATCH.schema) as writer:
        for _ in range(batches):
            writer.write(BATCH)
    assert read(tmp_path / name).to_pydict() == {
        key: values * batches for key, values in BATCH.to_pydict().items()
    }


@pytest.mark.parametrize("name", ["t.csv.gz", "t.parquet"])
def test_rows_written_before_a_failure_stay_readable(name, tmp_path):
    with pytest.raises(KeyboardInterrupt), TableWriter(tmp_path / name, BATCH.schema) as writer:
        writer.write(BATCH)
        raise KeyboardInterrupt
    assert read(tmp_path / name).to_pydict() == BATCH.to_pydict()


def test_standard_output(capsys):
    with TableWriter("-", BATCH.schema) as writer:
        writer.write(BATCH.slice(0, 1))
    assert capsys.readouterr().out == 'Flow Bytes/s,flag\n1.5,"SF"\n'


@pytest.mark.parametrize("name", ["t.xlsx", "t", "t.gz", "t.parquet.gz"])
def test_a_wrong_ending_is_refused_before_anything_is_made(name, tmp_path):
    with pytest.raises(UsageError, match=r"\.parquet or \.csv"):
        TableWriter(tmp_path / name, BATCH.schema)
    assert not list(tmp_path.iterdir())
