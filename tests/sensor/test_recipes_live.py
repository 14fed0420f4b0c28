"""Every recipe's bundle runs on packets."""

import pytest

from models.recipes import RECIPES
from sensor.commands.demo import CAPTURE
from tests.support import flow_rows, run_sensor, with_action

_ATTACKER = "172.16.8.66"


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """The demo's own flows, labelled by their attacker and their kind."""
    import pyarrow as pa
    from pyarrow.parquet import write_table

    def label(row):
        if row["src_ip"] != _ATTACKER or row["went_ahead"]:
            return "normal"
        return "ipsweep" if row["ip_proto"] == 1 else "neptune" if row["dst_port"] == 80 else "portsweep"

    path = tmp_path_factory.mktemp("recipes") / "demo.parquet"
    write_table(pa.Table.from_pylist([row | {"label": label(row)} for row in flow_rows(CAPTURE)]), path)
    return path


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_recipes_bundle_scores_packets(table, tmp_path, recipe):
    bundle = tmp_path / "own.bundle"
    assert (
        run_sensor("train", table, "--recipe", recipe, "--no-measure", "--jobs", 1, "--output", bundle).status
        == 0
    )
    run = run_sensor("demo", "--model", bundle, *["--flows"] * (recipe == "anrad"))
    assert run.status == 0
    if recipe == "anrad":
        scores = {True: [], False: []}
        for flow in with_action(run.events, "flow"):
            scores[flow["source"]["ip"] == _ATTACKER].append(flow["event"]["risk_score_norm"])
        assert sum(scores[True]) / len(scores[True]) > sum(scores[False]) / len(scores[False])
    else:
        floods = [
            alert for alert in with_action(run.events, "alert") if alert["sensor"]["tier"] == "HIGH_RISK"
        ]
        assert [(alert["source"]["ip"], alert["sensor"]["attack"]["class"]) for alert in floods] == [
            (_ATTACKER, "dos")
        ]
