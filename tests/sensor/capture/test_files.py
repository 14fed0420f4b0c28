import bz2
import gzip
import lzma
import os
import struct
import subprocess
import time
from threading import Event, Thread

import pytest

from sensor.capture.files import FileSource
from sensor.compression import zstd
from tests.packets import (
    EPOCH,
    Connection,
    block,
    packet_block,
    pcap,
    pcapng,
    row_of,
    rows_of,
    saved,
    section,
    sizes,
    stamp_us,
    timed,
    udp,
)
from tests.support import SENSOR, flow_rows, replay, run_sensor

PACKETS = Connection().open().talk(">GET / HTTP/1.1\r\n\r\n", "<HTTP/1.1 200 OK\r\n\r\n").close().packets
COMPRESSORS = [gzip.compress, lzma.compress, zstd.compress, bz2.compress]


def read(*paths):
    """The time stamp of every frame, and the number of failures."""
    source = FileSource([str(path) for path in paths], Event())
    return [
        stamp for batch in source.batches() for stamp in batch.frames["time_us"].tolist()
    ], source.failures


@pytest.mark.parametrize("layout", [pcap, pcapng])
@pytest.mark.parametrize("compress", [bytes, *COMPRESSORS])
def test_format_and_compression_are_told_by_content_not_by_name(layout, compress):
    row = row_of(compress(layout(PACKETS)))
    assert sizes(row) == (5, 3, 18, 19)
    assert row == row_of(PACKETS)


@pytest.mark.parametrize("layout", [pcap, pcapng])
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_files_joined_end_to_end_are_one_stream(layout, compress):
    assert row_of(compress(layout(PACKETS[:4])) + compress(layout(PACKETS[4:]))) == row_of(PACKETS)


def test_a_file_larger_than_the_read_buffer_loses_nothing():
    packets = timed([udp(bytes(size % 1400)) for size in range(5000)])
    for layout in (pcap, pcapng):
        with saved(layout(packets)) as path:
            assert read(path) == ([stamp_us(seconds) for seconds, _ in packets], 0)


@pytest.mark.parametrize(
    ("resolution", "units", "microseconds"),
    [(0, 5, 5_000_000), (3, 5_001, 5_001_000), (9, 5_000_001_999, 5_000_001), (0x80 | 10, 5_632, 5_500_000)],
)
def test_pcapng_time_resolution_and_offset(resolution, units, microseconds):
    options = struct.pack("<HHB3xHHq", 9, 1, resolution, 14, 8, EPOCH)
    with saved(section(1, options=options) + packet_block(units, udp())) as path:
        assert read(path) == ([stamp_us(0) + microseconds], 0)


def test_a_packet_with_an_impossible_time_takes_the_time_of_the_one_before():
    row = row_of(section(1) + packet_block(stamp_us(0), udp()) + packet_block(2**64 - 1, udp()))
    assert (row["Total Fwd Packets"], row["Flow Duration"], row["start"].timestamp()) == (2, 0, EPOCH)


def test_rotated_files_are_read_in_time_order_as_one_stream(tmp_path):
    (tmp_path / "older").mkdir()
    (tmp_path / "older/cap2").write_bytes(gzip.compress(pcap(PACKETS[:2])))
    (tmp_path / "cap10").write_bytes(pcapng(PACKETS[2:5]))
    (tmp_path / "cap0").write_bytes(pcap(PACKETS[5:]))
    (tmp_path / "cap1").write_bytes(pcap([]))
    (tmp_path / ".DS_Store").write_text("not a capture")
    assert read(tmp_path)[1] == 0
    assert flow_rows(tmp_path) == rows_of(PACKETS)


def test_reading_ahead_leaves_a_batch_alone_while_it_is_in_use(tmp_path):
    frames = [udp(bytes([number]) * 9) for number in range(20)]
    for number, frame in enumerate(frames):
        (tmp_path / f"{number}").write_bytes(pcap([(number, frame)]) + b"\xff" * 20 * (number % 3 == 0))
    for (data, batch), frame in zip(FileSource([str(tmp_path)], Event()).batches(), frames, strict=True):
        time.sleep(0.01)
        assert data[batch[0]["start"] :][: len(frame)].tobytes() == frame


@pytest.mark.parametrize("layout", [pcap, pcapng])
def test_a_file_cut_at_any_byte_gives_every_whole_packet_before_the_cut(layout, tmp_path):
    whole, path = layout(PACKETS[:3]), tmp_path / "cut"
    ends = [len(layout(PACKETS[:count])) for count in range(4)]
    clean_ends = ends + [len(section())] * (layout is pcapng)
    for size in range(len(whole) + 1):
        path.write_bytes(whole[:size])
        stamps, failures = read(path)
        assert (len(stamps), failures) == (sum(end <= size for end in ends[1:]), size not in clean_ends)


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_cut_compressed_data_gives_what_came_before(compress, capsys):
    packets = timed([udp(str(number**40).encode()) for number in range(12_000)])
    whole = compress(pcap(packets))
    with saved(whole[:-200]) as path:
        stamps, failures = read(path)
    assert len(stamps) > (11_900 if compress is gzip.compress else 6000)  # the others work in large blocks
    assert (stamps, failures) == ([stamp_us(seconds) for seconds, _ in packets[: len(stamps)]], 1)
    assert "cut off" in capsys.readouterr().err


BAD_FILES = {
    "empty": (b"", 0),
    "not a pcap or pcapng capture": (b"start,src_ip\n", 0),
    "damaged compressed data": (b"\x1f\x8b" + b"\xff" * 40, 0),
    "cut off in the middle of a record; the 7 packets before": (pcap(PACKETS)[:-1], 7),
    "damaged: a packet claims more than 16 MiB": (pcap(PACKETS) + b"\xff" * 16, 8),
    "damaged: zeros where a packet should be": (pcap(PACKETS) + bytes(4096), 8),
    "damaged: a block has an impossible length": (pcapng(PACKETS)[:-4] + bytes(4), 7),
    "damaged: a packet names an interface": (pcapng(PACKETS) + packet_block(0, udp(), interface=1), 8),
    "damaged: an interface has an impossible time": (section(1, options=struct.pack("<HHI", 9, 1, 99)), 0),
    "more than 4096 interfaces": (section(*[1] * 4097), 0),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_is_named_with_its_cause_and_the_others_are_still_read(cause, tmp_path, capsys):
    content, good_packets = BAD_FILES[cause]
    (tmp_path / "bad").write_bytes(content)
    (tmp_path / "good").write_bytes(pcap(timed([udp()], start=9)))
    stamps, failures = read(tmp_path / "bad", tmp_path / "good")
    assert (len(stamps), failures) == (good_packets + 1, 1)
    assert f"{tmp_path / 'bad'}: {cause}" in capsys.readouterr().err


def test_unreadable_paths_are_named_with_their_causes(tmp_path, capsys):
    (tmp_path / "hollow").mkdir()
    (tmp_path / "loop").symlink_to("loop")
    assert read(tmp_path / "missing", tmp_path / "hollow", tmp_path / "loop") == ([], 3)
    messages = capsys.readouterr().err
    for message in ("missing: No such file", "hollow: no files in this folder", "loop: Too many levels"):
        assert message in messages


def test_blocks_that_hold_no_packet_are_skipped():
    assert row_of(pcapng(PACKETS[:4]) + block(0xBAD, bytes(2 << 20)) + pcapng(PACKETS[4:])) == row_of(PACKETS)


def test_a_cut_capture_gives_its_events_a_message_and_status_1():
    run = run_sensor("--pcap", "-", "--flows", input=pcap(PACKETS)[:-5])
    assert run.status == 1
    assert "standard input: cut off" in run.stderr
    assert [event["network"]["packets"] for event in run.events if "network" in event] == [7]


@pytest.mark.parametrize("content", [pcap(PACKETS), gzip.compress(pcapng(PACKETS))], ids=["plain", "gzip"])
def test_a_pipe_that_trickles_gives_the_same_frames(content, tmp_path):
    (tmp_path / "whole").write_bytes(content)
    script = f"for at in $(seq 0 {len(content) // 3}); do dd if=whole bs=3 skip=$at count=1 status=none; done"
    with subprocess.Popen(["sh", "-c", script], cwd=tmp_path, stdout=subprocess.PIPE) as writer:
        assert read(f"/dev/fd/{writer.stdout.fileno()}") == read(tmp_path / "whole")


def test_a_signal_on_a_silent_pipe_flushes_the_open_flows(tmp_path):
    output = tmp_path / "flows.csv"
    command = [*SENSOR, "features", "--pcap", "-", "--output", output]
    # More than a pipe holds, so that the write returns only once the sensor is reading.
    filler = block(0xBAD, bytes(4 << 20))
    with subprocess.Popen(command, stdin=subprocess.PIPE) as sensor:
        sensor.stdin.write(pcapng(PACKETS[:4]) + filler)
        sensor.stdin.flush()
        time.sleep(0.1)
        sensor.terminate()
        assert sensor.wait(60) == 0
    assert len(output.read_text().splitlines()) == 2


def test_every_public_format_replays_to_valid_events(data):
    events = replay(data / "captures/formats", settings={"output.flows": True})
    stats = events[-1]["sensor"]["stats"]
    assert stats["flows"] == sum(event["event"]["action"] == "flow" for event in events) > 100


@pytest.mark.parametrize("has_writer", [True, False])
def test_a_named_pipe_is_awaited_until_the_stop(tmp_path, has_writer):
    os.mkfifo(pipe := tmp_path / "pipe")
    source, batches = FileSource([str(pipe)], stop := Event()), []
    reader = Thread(target=lambda: batches.extend(source.batches()), daemon=True)
    reader.start()
    reader.join(0.3)
    assert reader.is_alive()
    if has_writer:
        pipe.write_bytes(pcap(Connection().open().packets))
    else:
        stop.set()
    reader.join(30)
    assert not reader.is_alive()
    assert (sum(len(batch.frames) for batch in batches), source.failures) == (3 * has_writer, 0)
