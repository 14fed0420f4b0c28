import pytest

from tests.packets import EPOCH, Connection, picked, row_of, rows_of, saved, timed, udp
from tests.support import replay, with_action

YEAR = 365 * 86_400


@pytest.mark.parametrize("jump", [-20 * YEAR, -3600, -10, 3600, 20 * YEAR])
def test_traffic_after_a_jump_in_time_keeps_its_own_times(jump):
    packets = Connection().open().packets + Connection(81, start=jump).open().client(at=jump + 4).packets
    seen = {row["dst_port"]: (row["start"].timestamp(), row["Flow Duration"]) for row in rows_of(packets)}
    assert seen == {80: (EPOCH, 20_000), 81: (EPOCH + jump, 4_000_000)}
    with saved(packets) as path:
        flows = with_action(replay(path, settings={"output.flows": True}), "flow")
    assert len(flows) == 2


def test_packets_slightly_out_of_order_give_no_negative_gap():
    row = row_of([(1, udp()), (0.5, udp()), (2, udp())])
    assert picked(row, "Flow Duration", "Flow IAT Min") == (1_000_000, 0)


@pytest.mark.parametrize("offset", [-YEAR, -3600, -30, -5, 5, 30, 3600, YEAR])
def test_interfaces_whose_clocks_disagree_do_not_make_time_race(offset):
    one, other = timed([udp()] * 50, gap=0.1), timed([udp(ports=(40001, 53))] * 50, offset, gap=0.1)
    rows = rows_of([packet for pair in zip(one, other, strict=True) for packet in pair])
    (row,) = [row for row in rows if row["dst_port"] == 53]
    assert picked(row, "Total Fwd Packets", "Flow Duration") == (50, pytest.approx(4_900_000, abs=100_000))


def test_one_absurd_time_stamp_does_not_stop_later_flows_from_expiring():
    rows = rows_of([(0, udp(ports=(1, 1))), (50 * YEAR, udp(ports=(2, 2))), (1, udp()), (100, udp())])
    assert [row["end_reason"] for row in rows if row["dst_port"] == 9999] == ["idle", "end_of_input"]
