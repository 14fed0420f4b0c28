import lzma

import pytest

from sensor.commands.demo import CAPTURE


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    """Two captures that are the same in name and content, a foreign file, and a capture that is cut off."""
    folder, demo = tmp_path_factory.mktemp("archive"), lzma.decompress(CAPTURE.read_bytes())
    files = {"0.txt": b"no capture", "a/day.pcap": demo, "b/day.pcap": demo, "cut.pcap": demo[:50_001]}
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    return folder
