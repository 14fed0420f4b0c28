import re
import tomllib

import msgspec
import pytest

from sensor.errors import UsageError
from sensor.settings import Allow, Settings, load_settings
from tests.support import ROOT, run_sensor

EXAMPLE = ROOT / "config/sensor.toml"


def loaded(tmp_path, text, **overrides):
    (tmp_path / "sensor.toml").write_bytes(text.encode() if isinstance(text, str) else text)
    return load_settings(tmp_path / "sensor.toml", overrides)


def test_the_example_names_every_setting_with_its_default():
    shown = tomllib.loads(re.sub(r"(?m)^#(?=\w)", "", EXAMPLE.read_text()))
    assert shown | {"allow": []} == msgspec.json.decode(msgspec.json.encode(Settings()))
    assert load_settings(EXAMPLE, {}) == Settings()


def test_the_examples_in_its_comments_are_valid_and_show_a_whole_allow_entry(tmp_path):
    settings = loaded(tmp_path, "[output]\n" + "\n".join(re.findall(r"(?m)^#   (.*)", EXAMPLE.read_text())))
    assert all(getattr(settings.allow[0], name) for name in Allow.__struct_fields__)
    assert [target.min_tier for target in settings.output.by_name().values()] == ["SAFE", "HIGH_RISK"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("memory = 100", "unknown setting 'memory'; the nearest is 'memory_mb'"),
        ("[risk]\ntreshold = 0.9", "unknown setting 'risk.treshold'; the nearest is 'risk.threshold'"),
        ("[ouput]\nflows = true", "unknown setting 'ouput'; the nearest is 'output'"),
        ("interfaces = ['eth0']", "the nearest is 'capture.interfaces'"),
        ("[output]\nname = 'gateway'", "the nearest is 'name'"),
        (
            "[output]\nformat = 'jsno'",
            "output.format: must be one of auto, cef, json, text; the nearest is 'json'",
        ),
        ("[output]\ntargets = [{to = '-', tier = 'SAFE'}]", "the nearest is 'output.targets.min_tier'"),
        ("[output]\ntargets = [{to = '-', min_tier = 'high'}]", "the nearest is 'HIGH_RISK'"),
        ("[output]\ntargets = ['-', {to = '-', format = 'cef'}]", "given twice"),
        ("[capture]\ninterfaces = 'eth0'", "capture.interfaces: expected array, got str"),
        ("[risk]\nthreshold = 80", "risk.threshold: expected float <= 1.0"),
        ("home_networks = ['10.0.0.0/33']", "'10.0.0.0/33' is not an address or a network"),
        ("[[allow]]\nport = 22", "allow[0]: it needs a reason"),
        ("[[allow]]\nreason = 'backup'", "it would allow everything"),
        ("name = 'two words'", "without spaces"),
        ("name = gateway", "not valid TOML"),
        ("name = 'x'".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(UsageError, match=re.escape(message)) as caught:
        loaded(tmp_path, text)
    assert str(caught.value).startswith(f"{tmp_path}/sensor.toml: ")


def test_a_file_from_windows_is_read_and_options_override_it(tmp_path):
    settings = loaded(tmp_path, "\ufeffname = 'a'\r\nmemory_mb = 32\r\n", name="b", memory_mb=None)
    assert (settings.name, settings.memory_mb) == ("b", 32)


def test_paths_start_from_the_files_folder(tmp_path):
    settings = loaded(
        tmp_path, "service.state_dir = 's'\noutput.targets = ['e', 'syslog', {to = 'f'}, 'udp://x']"
    )
    assert settings.service.state_dir == f"{tmp_path}/s"
    assert list(settings.output.by_name()) == [f"{tmp_path}/e", "syslog", f"{tmp_path}/f", "udp://x"]


def test_a_wrong_setting_ends_the_command_with_status_2(tmp_path):
    (tmp_path / "sensor.toml").write_text("[[allow]]\nreason = 'audit'\ntype = 'portscan'")
    run = run_sensor("--pcap", ROOT / "sensor/demo.pcap.xz", "--config", tmp_path / "sensor.toml")
    assert (run.status, run.stdout) == (2, "")
    assert "the nearest is 'port_scan'" in run.stderr
