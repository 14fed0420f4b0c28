"""Link types that the compiled decoder lacks, such as 802.11. Scapy finds their IP packet."""

from functools import cache
from typing import Any

import numpy as np

from sensor.capture.frames import LINK_NO_IP, LINK_RAW, FrameBatch
from sensor.decode.links import NO_LAYER, first_layer


@cache
def _dissector(link: int) -> Any:
    import logging

    logging.getLogger("scapy").setLevel(logging.CRITICAL)
    import scapy.layers.dot11
    import scapy.layers.inet6
    import scapy.layers.ppi
    import scapy.layers.ppp

    return scapy.config.conf.l2types.num2layer.get(link)


def _ip_offset(link: int, frame: bytes) -> int:
    try:
        layers = list(_dissector(link)(frame).iterpayloads())
    except Exception:  # Scapy reports a malformed frame with whichever error it runs into
        return -1
    return next((frame.find(layer.original) for layer in layers if layer.name in ("IP", "IPv6")), -1)


def unwrap_rare_links(batch: FrameBatch) -> set[int]:
    """Turn such frames into raw IP ones, in place. Returns the link types that Scapy lacks too."""
    links = batch.frames["link"]
    present = [int(links[0])] if len(links) and (links == links[0]).all() else np.unique(links).tolist()
    rare = {link for link in present if link >= 0 and first_layer(link) == NO_LAYER}
    unknown = {link for link in rare if _dissector(link) is None}
    for link in rare - unknown:
        for index in np.flatnonzero(links == link):
            frame = batch.frames[index]
            offset = _ip_offset(link, batch.data[frame["start"] :][: frame["captured"]].tobytes())
            frame["link"] = LINK_RAW if offset >= 0 else LINK_NO_IP
            if offset >= 0:
                frame["start"] += offset
                frame["captured"] -= offset
                frame["length"] -= offset
    return unknown
