"""The files for SIEMs, against the event schema, ECS's own field list and a real OpenSearch."""

import csv
import json
import os
import re
import subprocess
from contextlib import suppress
from http.client import HTTPConnection
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.lab.hosts import COMPILING_S, wait_until
from tests.support import ROOT, need_programs, run_sensor, with_action

SIEM = ROOT / "packaging/siem"
TEMPLATE = json.loads((SIEM / "index-template.json").read_text())
SCHEMA = json.loads((ROOT / "sensor/events/schema.json").read_text())


def leaves(node, prefix=""):
    """Of a JSON schema or of a mapping, by dotted name."""
    node = node.get("items", node)
    node = SCHEMA["$defs"][node["$ref"].rpartition("/")[2]] if "$ref" in node else node
    if "properties" not in node:
        return {prefix[1:]: node}
    return {
        path: leaf
        for name, child in node["properties"].items()
        for path, leaf in leaves(child, f"{prefix}.{name}").items()
    }


MAPPED = {name: leaf["type"] for name, leaf in leaves(TEMPLATE["template"]["mappings"]).items()}


def test_the_template_maps_every_field_of_the_schema():
    # Counters are mapped as they come, and an example's ends have only an address and a port.
    unmapped = r"sensor\.stats\.|sensor\.example\.\w+\.(?!ip|port)"
    assert set(MAPPED) - {"sensor.stats"} == {name for name in leaves(SCHEMA) if not re.match(unmapped, name)}


def test_names_and_types_outside_our_own_key_are_those_of_ecs(data):
    with (data.parent / "reference/ecs-9.4.0-fields.csv").open() as file:
        ecs = {row["Field"]: row["Type"].replace("match_only_text", "text") for row in csv.DictReader(file)}
    in_json = {"long": "integer", "float": "number"}
    for name, leaf in leaves(SCHEMA).items():
        if not name.startswith("sensor."):
            assert MAPPED[name] == ecs[name], name
            assert leaf.get("type", "string") == in_json.get(ecs[name], "string"), name


def test_wazuh_rules_name_real_fields_and_every_tier():
    fields = [
        (each.get("name"), each.text) for each in ElementTree.parse(SIEM / "wazuh-rules.xml").iter("field")
    ]
    assert {name for name, _ in fields} <= set(MAPPED)
    assert [text.strip("^$") for name, text in fields if name == "sensor.tier"] == SCHEMA["$defs"]["tier"][
        "enum"
    ][1:]


@pytest.fixture
def opensearch(lab):
    """A function that makes requests of a single node, on a test host's loopback and not as root."""
    prefix = os.environ.get("SENSOR_TEST_OPENSEARCH")
    if not prefix:
        pytest.skip("set SENSOR_TEST_OPENSEARCH to a conda environment with opensearch, which all may read")
    need_programs("setpriv")
    host, home = lab.host(), Path(prefix, "libexec/opensearch")
    host.private_folder("/mnt", "512m")
    host.run(
        f"mkdir /mnt/home /mnt/tmp; cd /mnt/home; mkdir logs plugins;"
        f"cp -r {home}/config {home}/bin {home}/agent .;"
        f"for part in lib modules; do mkdir $part; mount --bind {home}/$part $part; done;"
        "chown 65534 . logs plugins config /mnt/tmp"
    )
    variables = [f"OPENSEARCH_JAVA_HOME={prefix}/lib/jvm", "OPENSEARCH_TMPDIR=/mnt/tmp"]
    variables.append("OPENSEARCH_JAVA_OPTS=-Xms400m -Xmx400m -XX:TieredStopAtLevel=1")
    settings = ["discovery.type=single-node", "network.host=127.0.0.1"]
    settings.append("cluster.routing.allocation.disk.threshold_enabled=false")
    nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--reset-env"]
    log = lab.file("opensearch")
    with log.open("wb") as output:
        server = host.start(
            *nobody, "env", "-C", "/mnt/home", *variables, "/mnt/home/bin/opensearch",
            *(f"-E{setting}" for setting in settings), stdout=output, stderr=subprocess.STDOUT,
        )  # fmt: skip

    def request(method, path, *lines):
        connection = HTTPConnection("127.0.0.1", 9200, timeout=120)
        host.inside(connection.connect)
        body = "".join(json.dumps(line) + "\n" for line in lines)
        connection.request(method, path, body, {"Content-Type": "application/json", "Connection": "close"})
        with connection.getresponse() as response:
            answer = json.load(response)
        assert response.status < 300, answer
        return answer

    def is_up():
        assert server.poll() is None, log.read_text()
        with suppress(ConnectionError):
            return request("GET", "/_cluster/health?wait_for_status=yellow&timeout=100s")

    wait_until(is_up, log.read_text, COMPILING_S)
    return request


def test_opensearch_takes_the_demo_through_the_template_and_finds_it_again(opensearch):
    events = run_sensor("demo", "--flows").events
    opensearch("PUT", "/_index_template/sensor", TEMPLATE)
    # Strict here, so that a field which the template lacks is an error rather than ignored.
    opensearch("PUT", "/sensor-demo", {"mappings": {"dynamic": "strict"}})
    lines = [line for event in events for line in ({"index": {"_id": event["event"]["id"]}}, event)]
    answer = opensearch("POST", "/sensor-demo/_bulk?refresh=true", *lines)
    assert [item for item in answer["items"] if "error" in item["index"]] == []

    def found(query):
        search = {"query": {"query_string": {"query": query}}, "size": 10_000, "_source": False}
        return {hit["_id"] for hit in opensearch("POST", "/sensor-*/_search", search)["hits"]["hits"]}

    def expected(chosen):
        assert 0 < len(chosen) < len(events)
        return {event["event"]["id"] for event in chosen}

    alerts, middle = with_action(events, "alert"), events[len(events) // 2]["@timestamp"][:19]
    assert found("event.action:alert AND sensor.tier:COMPROMISED") == expected(
        [alert for alert in alerts if alert["sensor"]["tier"] == "COMPROMISED"]
    )
    network = alerts[0]["source"]["ip"].rpartition(".")[0]
    assert found(f'destination.ip:"{network}.0/24"') == expected(
        [event for event in events if event.get("destination", {}).get("ip", "").startswith(f"{network}.")]
    )
    assert found(f'@timestamp:["{middle}.000Z" TO *]') == expected(
        [event for event in events if event["@timestamp"] >= middle]
    )
    paging, heartbeat = re.findall(r"```text\n(.*)\n```", (ROOT / "docs/siem.md").read_text())
    grave = [
        event
        for event in with_action(events, "tier")
        if event["sensor"]["tier"] in ("CRITICAL", "COMPROMISED")
    ]
    assert found(paging) == expected(
        with_action(events, "escalation")
        + [event for event in grave if event["sensor"]["subject"] != "network"]
    )
    assert found(heartbeat.replace("now-5m", "2000-01-01")) == expected(with_action(events, "stats"))
