"""The reports, on made-up rows. `tests/models/test_public_tables.py` checks the figures on the real ones."""

import re

import pytest

from sensor.cli import main
from tests.models.samples import CIC_NAMES, COUNTS, as_lines, made_table, write_lines

ATTACKS = {"BENIGN": 200, "DDoS": 40, "PortScan": 40}
KDD99 = {"kddcup.data_10_percent_corrected": COUNTS, "corrected": COUNTS | {"mscan": 9}}
CASES = {
    "rf-nra": (
        {"KDDTrain+.txt": COUNTS, "KDDTest+.txt": COUNTS | {"xterm": 5}},
        ["accuracy 0.7332", "200 0.9129", "KDDTest+: xterm"],
    ),
    "hierarchy": (KDD99, ["normal or attack 0.9997", "average cost 0.2331", "naive Bayes"]),
    "rep": (KDD99, ["K2 0.9875", "nodes after pruning", "u2r 0.6670"]),
    "anrad": (
        {"baseline.csv": {"BENIGN": 200}, "evaluation.csv": ATTACKS},
        ["ROC-AUC 0.7688", "SAMPLE", "D+W+A"],
    ),
}


def reproduce(paper, files, tmp_path, capsys):
    (tmp_path / "deep").mkdir()
    for seed, (name, counts) in enumerate(files.items()):
        table = made_table(counts, CIC_NAMES, seed) if paper == "anrad" else made_table(counts, seed=seed)
        write_lines(tmp_path / "deep" / name, as_lines(table, header=paper == "anrad"))
    assert (
        main(
            [
                "reproduce",
                paper,
                "--data",
                str(tmp_path),
                "--report",
                str(tmp_path / "page.html"),
                "--jobs",
                "1",
            ]
        )
        == 0
    )
    return " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize("paper", CASES)
def test_the_papers_figures_stand_beside_ours(paper, tmp_path, capsys):
    files, phrases = CASES[paper]
    text = reproduce(paper, files, tmp_path, capsys)
    assert [phrase for phrase in phrases if phrase not in text] == []
    assert re.search(rf"{phrases[0]} (0\.9\d+|1\.0000)", text)
    assert "<img" in (tmp_path / "page.html").read_text()


def test_anrad_takes_monday_as_the_baseline_of_the_full_files(tmp_path, capsys):
    files = {
        "Monday-WorkingHours.pcap_ISCX.csv": {"BENIGN": 150},
        "Wednesday-workingHours.pcap_ISCX.csv": ATTACKS,
        "Friday-WorkingHours-Afternoon-DDos.pcap_ISCX.csv": ATTACKS,
    }
    text = reproduce("anrad", files, tmp_path, capsys)
    assert "from 3 of the data set's 8 files: 150 benign rows to fit on, 560 to test on" in text
    assert "SAMPLE" not in text


@pytest.mark.parametrize(
    ("paper", "name"), [("rf-nra", "KDDTrain+"), ("anrad", "Monday"), ("rep", "kddcup.data")]
)
def test_missing_data_is_named(paper, name, tmp_path, capsys):
    assert main(["reproduce", paper, "--data", str(tmp_path)]) == 1
    assert name in capsys.readouterr().err
