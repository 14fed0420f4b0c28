"""KDD's service names, by port and by ICMP message."""

import numpy as np

# The original table was never published. This one follows IANA's names and the data sets' rows.
_TCP = {
    "rje": (5, 77), "echo": (7,), "discard": (9,), "systat": (11,), "daytime": (13,), "netstat": (15,),
    "ftp_data": (20,), "ftp": (21,), "ssh": (22,), "telnet": (23,), "smtp": (25, 465, 587), "time": (37,),
    "name": (42,), "whois": (43, 4321), "domain": (53,), "mtp": (57,), "sql_net": (66, 150), "gopher": (70,),
    "remote_job": (71, 72, 73, 74), "finger": (79,), "http": (80, 8008, 8080), "ctf": (84,),
    "link": (87, 245), "supdup": (95,), "hostnames": (101,), "iso_tsap": (102, 309), "csnet_ns": (105,),
    "pop_2": (109,), "pop_3": (110, 995), "sunrpc": (111,), "auth": (113,), "uucp_path": (117,),
    "nntp": (119, 563), "netbios_ns": (137,), "netbios_dgm": (138,), "netbios_ssn": (139,),
    "imap4": (143, 993), "courier": (165, 530), "vmnet": (175,), "bgp": (179,),
    "IRC": (194, 529, 2218, 6665, 6666, 6667, 6668, 6669, 6697), "Z39_50": (210,), "ldap": (389, 636),
    "nnsp": (433,), "http_443": (443,), "exec": (512,), "login": (513,), "shell": (514,), "printer": (515,),
    "efs": (520,), "aol": (531, 5190, 5191, 5192, 5193), "uucp": (540, 4031), "klogin": (543,),
    "kshell": (544,), "http_2784": (2784,), "X11": tuple(range(6000, 6064)), "http_8001": (8001,),
    "harvest": (), "pm_dump": (),
}  # fmt: skip
_UDP = {"domain_u": (53,), "tftp_u": (69,), "ntp_u": (123,)}
_ICMP4 = {"eco_i": 8, "ecr_i": 0, "red_i": 5, "tim_i": 11, "urh_i": 3}
_ICMP6 = {"eco_i": 128, "ecr_i": 129, "red_i": 137, "tim_i": 3, "urh_i": 1}
_PORT_UNREACHABLE4, _PORT_UNREACHABLE6 = 3 << 8 | 3, 1 << 8 | 4

SERVICES = tuple(sorted({"other", "private", "urp_i", *_TCP, *_UDP, *_ICMP4}))
TCP_ROW, UDP_ROW, ICMP4_ROW, ICMP6_ROW = range(4)


def service_table() -> np.ndarray:
    """Indexes into SERVICES: a row per protocol, a column per port or per ICMP `type << 8 | code`."""
    code = SERVICES.index
    table = np.full((4, 65536), code("other"), np.uint8)
    for row, names in ((TCP_ROW, _TCP), (UDP_ROW, _UDP)):
        table[row, :1024] = table[row, 49152:] = code("private")
        for name, ports in names.items():
            table[row, list(ports)] = code(name)
    for row, messages in ((ICMP4_ROW, _ICMP4), (ICMP6_ROW, _ICMP6)):
        for name, kind in messages.items():
            table[row, kind << 8 : (kind + 1) << 8] = code(name)
    table[ICMP4_ROW, _PORT_UNREACHABLE4] = table[ICMP6_ROW, _PORT_UNREACHABLE6] = code("urp_i")
    return table
