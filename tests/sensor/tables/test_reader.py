import gzip
import lzma

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import csv, parquet

from features.columns import BY_NAME, NAMES
from sensor.errors import SensorError
from sensor.tables.headers import Meter, column_name
from sensor.tables.loading import load_table
from sensor.tables.reader import open_table
from tests.models.samples import CIC_NAMES, KDD_NAMES, as_lines, made_table, write_lines

TABLE = made_table({"normal": 6, "smurf": 4})
HEADER, *ROWS = as_lines(TABLE)
ARFF = [
    "% a comment", "@RELATION 'KDD'", *(f"@attribute '{name}' real" for name in KDD_NAMES),
    "@attribute class {normal, smurf}", "", "@data", *ROWS,
]  # fmt: skip


def read(path, columns=None):
    with open_table(path) as reader:
        blocks = list(reader.blocks(columns or reader.columns, lambda _: None))
        return np.concatenate([block.matrix for block in blocks]).tolist(), reader.remarks()


def assert_is_the_table(path):
    table, meter = load_table([path])
    assert (table.columns, meter) == (KDD_NAMES, Meter.KDD)
    assert (table.matrix == TABLE.matrix).all()
    assert [table.labels[code] for code in table.codes] == [TABLE.labels[code] for code in TABLE.codes]


@pytest.mark.parametrize(
    "lines",
    [
        [HEADER, *ROWS],
        ROWS,
        [f"{row},21" for row in ROWS],
        [f"{row}." for row in ROWS],
        [f"{line}," for line in (HEADER, *ROWS)],
        [line.upper() for line in (HEADER, *ROWS)],
        [line.replace(",", ";") for line in (HEADER, *ROWS)],
        [line.replace(",", "\t") for line in ROWS],
        [line.replace(",", ", ") for line in (HEADER, *ROWS)],
        ['"' + line.replace(",", '","') + '"' for line in (HEADER, *ROWS)],
        [f"{line}\r" for line in (HEADER, *ROWS)],
        [f"\ufeff{HEADER}", *ROWS[:3], f"\ufeff{HEADER}", *ROWS[3:]],
        ["Monday's export", "", HEADER, *ROWS[:3], "", ",,,", *ROWS[3:], " "],
        [f"{number or ''},{line}" for number, line in enumerate([HEADER, *ROWS])],
        ARFF,
    ],
)
def test_a_table_as_people_save_it(lines, tmp_path):
    assert_is_the_table(write_lines(tmp_path / "t.txt", lines))


def test_compressed_and_parquet(tmp_path):
    plain = write_lines(tmp_path / "t.csv", [HEADER, *ROWS])
    (tmp_path / "t.gz").write_bytes(gzip.compress(plain.read_bytes()))
    parquet.write_table(
        csv.read_csv(plain, convert_options=csv.ConvertOptions(auto_dict_encode=True)), tmp_path / "t.parquet"
    )
    assert_is_the_table(tmp_path / "t.gz")
    assert_is_the_table(tmp_path / "t.parquet")


@pytest.mark.parametrize("ending", ["", ",21"])
def test_kdd_rows_without_a_label(ending, tmp_path):
    path = write_lines(
        tmp_path / "t", [line + ending for line in as_lines(TABLE, header=False, labels=False)]
    )
    assert read(path)[0] == TABLE.matrix.tolist()
    assert not load_table([path], unlabelled_is_benign=True)[0].is_attack.any()
    with pytest.raises(SensorError, match="no label column"):
        load_table([path])


@pytest.mark.parametrize(
    ("cell", "name"),
    [
        (" Total Fwd Packets", "Total Fwd Packets"),
        ("TotLen Bwd Pkts", "Total Length of Bwd Packets"),
        ("Fwd Byts/b Avg", "Fwd Avg Bytes/Bulk"),
        ("Packet Length Min", "Min Packet Length"),
        ("Bwd Init Win Bytes", "Init_Win_bytes_backward"),
        ("Fwd Seg Size Min", "min_seg_size_forward"),
        ("Dst Port", "Destination Port"),
        ("Fwd Header Length.1", None),
        ("Src Port", None),
    ],
)
def test_header_spellings(cell, name):
    assert column_name(cell) == name


def test_no_two_columns_share_a_spelling():
    assert [column_name(name.upper()) for name in NAMES] == list(NAMES)


def test_our_own_feature_table(tmp_path):
    """Its `dst_port` must not be taken for a second `Destination Port`."""
    header, *rows = as_lines(made_table({"normal": 3}, NAMES))
    lines = [f"start,src_ip,src_port,dst_ip,dst_port,ip_proto,community_id,{header}"]
    table, meter = load_table(
        [write_lines(tmp_path / "t.csv", lines + [f"0,::1,1,::2,2,6,1:a=,{row}" for row in rows])]
    )
    assert (table.columns, meter) == (NAMES, Meter.SENSOR)
    assert (table.matrix == made_table({"normal": 3}, NAMES).matrix).all()


def test_odd_cells_are_read_and_remarked_on(tmp_path):
    lines = ["Flow Bytes/s,flag", "Infinity,SF", "NaN,XX", "Flow Bytes/s,flag", ",sf", "-1.5e3,SF"]
    rows, remarks = read(write_lines(tmp_path / "t.csv", lines))
    known = BY_NAME["flag"].categories.index("SF")
    assert rows == [[0, known], [0, -1], [0, known], [-1500, known]]
    assert remarks == [
        "repeated header lines passed over: 1",
        "empty, NaN or infinite cells read as 0: 3, in 'Flow Bytes/s'",
        "read as an unknown category: 'flag=XX'",
    ]


def test_an_unclosed_quotation_mark_swallows_no_row(tmp_path):
    assert read(write_lines(tmp_path / "t", ["count,land,note", '1,0,"oops', "2,0,fine"]))[0] == [
        [1, 0],
        [2, 0],
    ]


def test_decimal_commas(tmp_path):
    assert read(write_lines(tmp_path / "t", ["count;serror_rate", "2;0,25", "3;1,125"]))[0] == [
        [2, 0.25],
        [3, 1.125],
    ]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([], "has no header"),
        (["name,age", "Ada,36"], "has no header"),
        ([HEADER], "there are no rows"),
        ([ROWS[0].partition(",")[2], *ROWS], "line 1: its 41 cells are neither"),
        ([HEADER, ROWS[0], "1,2,3"], "line 3 has 3 cells, and the table has 42"),
        ([HEADER, "", ROWS[0], "x" + ROWS[1]], r"line 4: 'x\d+' under 'duration' is not a plain number"),
        (["count;land;label", "1,234;0;normal"], "'1,234' under 'count' is not a plain number"),
        (["count,land,label", "1,0,normal", "1,0,wibble"], "row 2: unknown label 'wibble'"),
        (["count,land,label", "1,0,"], "row 1: the label is empty"),
        (["count,flag,label", "1,3,normal"], "'flag' holds the code 3"),
        (["count,land,Count,label"], "columns 1 and 3 are both 'count'"),
        (["x" * 40_000], "line 1: this is not a table"),
        (["a\0b"], "UTF-8"),
    ],
)
def test_a_fault_is_named_with_its_place(lines, cause, tmp_path):
    with pytest.raises(SensorError, match=cause):
        load_table([write_lines(tmp_path / "t.csv", lines)])


@pytest.mark.parametrize("name", ["t.xz", "t.gz", "t.bz2", "t.zst", "t.parquet"])
def test_a_file_that_is_not_what_its_ending_says(name, tmp_path):
    with pytest.raises(SensorError, match=name):
        load_table([write_lines(tmp_path / name, ROWS)])


def test_a_parquet_column_of_the_wrong_kind(tmp_path):
    parquet.write_table(pa.table({"count": ["many"], "label": ["normal"]}), tmp_path / "t.parquet")
    with pytest.raises(SensorError, match="'many'"):
        load_table([tmp_path / "t.parquet"])


def test_a_cut_off_file_gives_its_rows_before_the_failure(tmp_path):
    packed = lzma.compress("".join(f"{line}\n" for line in as_lines(made_table({"normal": 2000}))).encode())
    (tmp_path / "t.xz").write_bytes(packed[: len(packed) * 3 // 4])
    blocks = []
    with (
        open_table(tmp_path / "t.xz") as reader,
        pytest.raises(SensorError, match="cannot be read past line"),
    ):
        blocks.extend(reader.blocks(KDD_NAMES, lambda _: None))
    assert 1300 < sum(len(block.matrix) for block in blocks) < 1600


def test_tables_of_different_meters_are_not_pooled(tmp_path):
    old = write_lines(tmp_path / "old", ["Flow Duration,Idle Max,Label", "1,2,BENIGN"])
    new = write_lines(tmp_path / "new", ["Flow Duration,Idle Max,Fwd RST Flags,Label", "1,2,0,BENIGN"])
    with pytest.raises(SensorError, match="cannot be pooled"):
        load_table([old, new])


@given(st.integers(0, 1500), st.binary(min_size=1, max_size=4))
def test_any_damage_gives_rows_or_a_message(tmp_path_factory, place, junk):
    content = "\n".join([HEADER, *ROWS]).encode()
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_bytes(content[:place] + junk + content[place:])
    try:
        assert len(load_table([path])[0]) == len(TABLE)
    except SensorError as error:
        assert "damaged.csv" in str(error)


@pytest.mark.parametrize(
    ("pattern", "rows", "columns"),
    [
        ("nsl-kdd/KDDTest-21*", 11_850, KDD_NAMES),
        ("cicids2017/evaluation*", 6_001, CIC_NAMES),
        ("cicids2017/per_class/*WebAttacks*", 1507 + 21 + 652, CIC_NAMES),
        ("cicids2017-improved/*", 56_277, CIC_NAMES),
        ("cse-cic-ids2018/per_class/*", 46_830, CIC_NAMES),
    ],
)
def test_the_public_tables_are_read_whole(data, pattern, rows, columns):
    table, _ = load_table(sorted((data / "tables").glob(pattern)))
    assert (len(table), table.columns) == (rows, columns)
