import pytest

from models.errors import ModelError
from models.ontology import ONTOLOGY, Ontology, ontology
from models.tiers import Tier

# The RF-NRA paper's Table II, and today's types as the design places them.
TIERS = {
    Tier.SAFE: "normal",
    Tier.LOW_RISK: "ipsweep nmap host_sweep",
    Tier.MODERATE_RISK: "satan portsweep mscan saint port_scan web_scan beacon anomaly",
    Tier.HIGH_RISK: "back land neptune pod smurf teardrop apache2 udpstorm processtable mailbomb worm "
    "syn_flood udp_flood icmp_flood reflection slow_http",
    Tier.CRITICAL: "ftp_write guess_passwd imap multihop phf spy warezclient warezmaster xlock xsnoop "
    "snmpguess snmpgetattack httptunnel sendmail named "
    "guess_ssh guess_ftp guess_rdp guess_password web_sqli dns_tunnel icmp_tunnel",
    Tier.COMPROMISED: "buffer_overflow loadmodule perl rootkit ps sqlattack xterm "
    "reverse_shell bind_shell root_shell guessed_login",
}
# The hierarchy paper's Table 9.
SEVERITIES = {
    "low": "ftp_write guess_passwd spy warezclient warezmaster",
    "medium": "buffer_overflow loadmodule perl rootkit phf imap multihop ipsweep portsweep nmap",
    "high": "satan back land neptune pod smurf teardrop",
}


@pytest.mark.parametrize("tier", TIERS)
def test_tiers(tier):
    assert {ontology().label(name).tier for name in TIERS[tier].split()} == {tier}
    assert ontology().tier_label(tier).tier == tier


@pytest.mark.parametrize("severity", SEVERITIES)
def test_severities(severity):
    assert {ontology().label(name).severity for name in SEVERITIES[severity].split()} == {severity}


def test_every_type_is_described_and_every_fact_is_declared():
    knowledge = ontology()
    for name in knowledge.types:
        label = knowledge.label(name)
        assert label.attack_class in knowledge.classes
        assert knowledge.fact(name, "comment")
        assert name == "anomaly" or (label.effect and label.mechanism)
        assert bool(label.technique_id) == bool(label.technique_name) == bool(label.tactic_name)
        for fact in ("effect", "mechanism", "target", "severity", "flag", "protocol", "service", "technique"):
            for value in knowledge.facts(name).get(fact, ()):
                assert knowledge.own_facts(value)["type"] == [fact.capitalize()]


def test_how_incidents_form():
    label = ontology().label
    keys = {"host_sweep": "attacker", "guess_ssh": "attacker", "reflection": "victim", "anomaly": "pair"}
    assert {name: label(name).keyed_by for name in keys} == keys
    assert (label("reverse_shell").attacker_side, label("bind_shell").attacker_side) == (
        "responder",
        "originator",
    )
    assert label("anomaly").technique_id is None


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        ("smurf.", "smurf"),
        ("BENIGN", "normal"),
        ("Web Attack \x96 XSS", "web_xss"),
        ("Web Attack ï¿½ Sql Injection", "web_sqli"),
        ("PortScan", "port_scan"),
        ("DoS Hulk - Attempted", "normal"),
        ("DoS", "dos"),
    ],
)
def test_spellings(spelling, name):
    assert ontology().resolve(spelling) == name


def test_an_unknown_label_is_named_with_the_nearest():
    with pytest.raises(ModelError, match="unknown label 'neptun'; did you mean 'neptune'"):
        ontology().label("neptun")


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (":odd a :AttackType", "not valid Turtle"),
        (":odd a :AttackType .", "no tier"),
        (":odd a :AttackType ; rdfs:subClassOf :odd .", "no cycle"),
        (':odd a :AttackType ; rdfs:subClassOf :dos ; :keyedBy "port" .', "'odd' is wrong.*keyed_by"),
    ],
)
def test_a_faulty_edit_is_named(edit, cause, tmp_path):
    (tmp_path / "edited.ttl").write_text(ONTOLOGY.read_text() + edit)
    with pytest.raises(ModelError, match=cause):
        Ontology(tmp_path / "edited.ttl").label("odd")
