from sensor.cli import main


def test_a_type_with_its_own_and_its_inherited_facts(capsys):
    assert main(["explain", "SSH-Patator"]) == 0
    text = " ".join(capsys.readouterr().out.split())
    assert text.startswith("guess_ssh: ")
    for fact in (
        "tier CRITICAL",
        "class r2l",
        "service ssh",
        "T1110.001 Password Guessing (TA0006 Credential Access)",
    ):
        assert fact in text


def test_the_list_of_types(capsys):
    assert main(["explain"]) == 0
    assert {"probe", "u2r", "neptune,", "dns_tunnel,"} <= set(capsys.readouterr().out.split())


def test_an_unknown_type_is_a_wrong_call(capsys):
    assert main(["explain", "sin_flood"]) == 2
    assert "did you mean 'syn_flood'" in capsys.readouterr().err


def test_the_conditions_and_rules_of_a_type_are_shown(capsys):
    assert main(["explain", "port_scan"]) == main(["explain", "bind_shell"]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert {"needs pair_ports_2h >= 100", "rule responder_shell >= 2"} < set(lines)
