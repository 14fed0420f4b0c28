"""The default model on a fresh recording of real servers. It was trained on another of the same clients."""

import pytest

from tests.lab.real_servers import CLIENTS, record
from tests.support import flow_rows, replay, with_action

pytestmark = pytest.mark.xdist_group("real servers")


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return record(tmp_path_factory.mktemp("servers"))


@pytest.fixture(scope="module")
def alerts(recording):
    return with_action(replay(recording.path), "alert")


@pytest.mark.parametrize("name", CLIENTS)
def test_each_client_raises_its_alert_or_none(recording, alerts, name):
    address, expected = recording.addresses[name], CLIENTS[name][1]
    raised = [alert["sensor"]["attack"]["type"] for alert in alerts if address in alert["related"]["ip"]]
    # Real timing varies, and an attack may show a second face, as injection does of a web scan.
    assert expected in raised if expected else not raised
    assert len(raised) <= 2


def test_the_clients_really_talked_to_their_servers(recording):
    rows = flow_rows(recording.path)

    def total(name, column):
        return sum(row[column] for row in rows if row["src_ip"] == recording.addresses[name])

    assert total("pages", "logged_in") == 80
    assert total("scripted ssh", "dst_bytes") > 12 * 2000
    assert total("downloads", "is_guest_login") == 1
    assert total("look-ups", "Total Backward Packets") == 60
    assert total("wrong ftp passwords", "num_failed_logins") == 16
    assert total("wrong telnet passwords", "num_failed_logins") >= 8
