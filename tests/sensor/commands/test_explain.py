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
