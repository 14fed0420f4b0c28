"""Have Wireshark's dissectors, through PyShark, read a small capture."""

import asyncio
import sys
from collections.abc import Callable, Collection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sensor.errors import SensorError

PATIENCE_S = 30


class NoDissector(Exception):
    """The message says what to install."""


async def _read(path: Path, protocols: Collection[str], take: Callable[[Any], None]) -> None:
    from pyshark import FileCapture

    # In XML, since PyShark can hang in its JSON modes. With a loop given, it sets up no child watcher,
    # which later Pythons lack.
    capture = FileCapture(
        str(path), eventloop=asyncio.get_running_loop(), custom_parameters=["-J", " ".join(protocols)]
    )
    try:
        await capture.packets_from_tshark(take, close_tshark=False)
        # Left to itself, PyShark kills a tshark that is about to exit, and so never learns of a failure.
        await asyncio.gather(*(process.wait() for process in capture._running_processes))
    finally:
        try:
            await capture.close_async()
        finally:
            capture._running_processes.clear()  # or its destructor would try again, on a closed loop


def dissect(pcap: bytes, protocols: Collection[str], take: Callable[[Any], None]) -> None:
    """Calls `take` with each of PyShark's packets. Only the layers of `protocols` have fields."""
    try:
        from pyshark import config
        from pyshark.capture.capture import TSharkCrashException
        from pyshark.tshark.tshark import TSharkNotFoundException
    except ImportError:
        raise NoDissector(
            f"install tshark, and PyShark with: {sys.executable} -m pip install pyshark"
        ) from None
    # Otherwise any config.ini in the working folder would choose the program that is run.
    config.fp_config_path = config.pyshark_config_path
    with TemporaryDirectory() as folder:
        (path := Path(folder, "sample.pcap")).write_bytes(pcap)
        try:
            asyncio.run(asyncio.wait_for(_read(path, ("frame", *protocols), take), PATIENCE_S))
        except TSharkNotFoundException:
            raise NoDissector("install tshark (on Debian: apt install tshark)") from None
        except TimeoutError:
            raise SensorError(f"tshark did not finish within {PATIENCE_S} s") from None
        except TSharkCrashException as error:
            raise SensorError(" ".join(str(error).splitlines()[:2])) from None
