import io
import re

import pytest
from pyarrow import csv, parquet

from features import EXTRACTOR_VERSION
from features.columns import SETS
from sensor.cli import main
from tests.packets import Connection, pcap, rows_of, tcp, timed, udp
from tests.support import default_bundle, replay, run_sensor, with_action

PACKETS = sorted(
    Connection().open().talk(">GET / HTTP/1.1\r\n\r\n").client(at=9).close().packets
    + timed([udp(b"abc"), tcp("S", ports=(1, 23))], start=0.5)
)
IDENTITY = ["start", "src_ip", "src_port", "dst_ip", "dst_port", "ip_proto", "community_id"]


@pytest.fixture
def capture(tmp_path):
    (tmp_path / "in.pcap").write_bytes(pcap(PACKETS))
    return tmp_path / "in.pcap"


def features(*arguments):
    return main(["features", *map(str, arguments)])


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize("ending", ["csv", "csv.gz", "parquet"])
def test_a_table_has_a_row_per_flow_and_the_columns_of_its_set(capture, name, ending):
    output = capture.with_name(f"out.{ending}")
    assert features("--pcap", capture, "--output", output, "--set", name) == 0
    table = (parquet.read_table if ending == "parquet" else csv.read_csv)(output).sort_by("start")
    names = [*IDENTITY, *(column.name for column in SETS[name]), "end_reason"]
    assert table.column_names == names
    assert table.to_pylist() == [{name: row[name] for name in names} for row in rows_of(PACKETS)]
    assert table["dst_port"].to_pylist() == [80, 9999, 23]


def test_many_batches_are_all_written(capture):
    capture.write_bytes(pcap(timed([tcp("S", ports=(port, 80)) for port in range(20_000)])))
    output = capture.with_name("out.parquet")
    assert features("--pcap", capture, "--output", output) == 0
    assert sorted(parquet.read_table(output)["src_port"].to_pylist()) == list(range(20_000))


def test_from_standard_input_to_standard_output_through_a_filter():
    run = run_sensor("features", "--pcap", "-", "--output", "-", "--filter", "udp", input=pcap(PACKETS))
    assert (run.status, csv.read_csv(io.BytesIO(run.stdout.encode()))["src_bytes"].to_pylist()) == (0, [3])


def test_a_cut_capture_gives_its_rows_a_message_and_status_1(capture, capsys):
    capture.write_bytes(pcap([*PACKETS, (10, udp()[:20]), (11, udp())])[:-1])
    output = capture.with_name("out.parquet")
    assert features("--pcap", capture, "--output", output) == 1
    assert parquet.read_table(output).num_rows == 3
    messages = capsys.readouterr().err
    assert "in.pcap: cut off" in messages
    assert "packets in no flow (cut ip header): 1" in messages


def test_a_capture_without_packets_gives_the_header_alone(capture):
    capture.write_bytes(pcap([]))
    assert features("--pcap", capture, "--output", capture.with_name("out.csv")) == 0
    assert re.fullmatch(r"start,src_ip,.*,end_reason\n", capture.with_name("out.csv").read_text())


def test_evictions_are_reported(capture, capsys):
    capture.write_bytes(pcap(timed([tcp("S", ports=(port, 80)) for port in range(20_000)], gap=0)))
    capture.with_name("small.toml").write_text("memory_mb = 16")
    output = capture.with_name("out.parquet")
    assert features("--pcap", capture, "--output", output, "--config", capture.with_name("small.toml")) == 0
    assert parquet.read_table(output).num_rows == 20_000
    assert "flows ended early for lack of room" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("output", "status", "message"),
    [
        ("out.txt", 2, "end its name in .parquet"),
        ("no/out.csv", 1, "No such file"),
        ("full.csv", 1, "No space"),
    ],
)
def test_a_bad_output_is_named(capture, capsys, output, status, message):
    capture.write_bytes(pcap(timed([tcp("S", ports=(port, 80)) for port in range(100)])))
    capture.with_name("full.csv").symlink_to("/dev/full")
    assert features("--pcap", capture, "--output", capture.parent / output) == status
    assert message in capsys.readouterr().err


def test_an_input_is_never_overwritten(capture):
    misnamed = capture.rename(capture.with_name("in.csv"))
    assert features("--pcap", misnamed, "--output", misnamed) == 2
    assert misnamed.read_bytes() == pcap(PACKETS)


def test_tables_the_sensor_and_its_model_share_one_extractor(capture):
    events = with_action(replay(capture, settings={"output.flows": True}), "flow")
    seen = {event["network"]["community_id"]: event["source"]["packets"] for event in events}
    assert seen == {row["community_id"]: row["Total Fwd Packets"] for row in rows_of(PACKETS)}
    assert default_bundle().extractor_version == EXTRACTOR_VERSION
