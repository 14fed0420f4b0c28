"""The 41 KDD columns, under NSL-KDD's names and in its order."""

from features.columns.column import Column
from features.services import SERVICES

PROTOCOLS = ("icmp", "tcp", "udp", "other")
STATES = ("OTH", "REJ", "RSTO", "RSTOS0", "RSTR", "S0", "S1", "S2", "S3", "SF", "SH")

BASIC = (
    Column("duration", "whole s", "Time from the first packet to the last, rounded down."),
    Column("protocol_type", "name", "ICMPv6 is `icmp`; any other IP protocol is `other`.", PROTOCOLS),
    Column("service", "name", "Named after the responder's port, or the ICMP message.", SERVICES),
    Column("flag", "name", "The TCP connection's state. Always `SF` for other protocols.", STATES),
    Column("src_bytes", "bytes", "Payload from the originator; resent and mirrored bytes count once."),
    Column("dst_bytes", "bytes", "Payload from the responder, counted the same way."),
    Column("land", "0/1", "Both ends have the same address and the same port."),
    Column("wrong_fragment", "count", "IP fragments that overlap, are misaligned or pass 65,535 bytes."),
    Column("urgent", "packets", "Packets with the URG flag."),
)
CONTENT = (
    Column("hot", "count", "Commands or requests that enter system folders, or build or fetch programs."),
    Column("num_failed_logins", "count", "Logins that the server refused."),
    Column("logged_in", "0/1", "A login succeeded, a shell answered, a page was served or mail accepted."),
    Column("num_compromised", "count", "Not-found and permission errors in a shell's output or from FTP."),
    Column("root_shell", "0/1", "A shell showed a root prompt, or `uid=0`."),
    Column("su_attempted", "0/1", "`su`, `sudo`, `doas` or `pkexec` was typed."),
    Column("num_root", "count", "Logins as root, and commands typed in a root shell."),
    Column("num_file_creations", "count", "Commands that create files; FTP and HTTP uploads."),
    Column("num_shells", "count", "Shells started: the session's first, and each one typed by name."),
    Column("num_access_files", "count", "Commands or requests that name `passwd`, `shadow` and the like."),
    Column("num_outbound_cmds", "count", "FTP `SITE EXEC` commands."),
    Column("is_host_login", "0/1", "A login as root, admin, administrator or adm succeeded."),
    Column("is_guest_login", "0/1", "A login as guest, anonymous, ftp or visitor succeeded."),
)
TIME_WINDOW = (
    Column("count", "count", "Flows to this responder that began in the last 2 s, this one included."),
    Column("srv_count", "count", "Flows to this service, on any host, that began in the last 2 s."),
    Column("serror_rate", "share", "Of `count`, those with a SYN error."),
    Column("srv_serror_rate", "share", "Of `srv_count`, those with a SYN error."),
    Column("rerror_rate", "share", "Of `count`, those that were reset."),
    Column("srv_rerror_rate", "share", "Of `srv_count`, those that were reset."),
    Column("same_srv_rate", "share", "Of `count`, those to this service."),
    Column("diff_srv_rate", "share", "Distinct services among `count`, over `count`; 0 for one service."),
    Column("srv_diff_host_rate", "share", "Distinct hosts among `srv_count`, over it; 0 for one host."),
)
LONG_WINDOW = (
    Column("dst_host_count", "count", "Flows to this responder in the long window, this one included."),
    Column("dst_host_srv_count", "count", "Flows to this service, on any host, in the long window."),
    Column("dst_host_same_srv_rate", "share", "Of `dst_host_count`, those to this service."),
    Column("dst_host_diff_srv_rate", "share", "Distinct services among them, over it; 0 for one service."),
    Column("dst_host_same_src_port_rate", "share", "Of `dst_host_count`, those from this source port."),
    Column("dst_host_srv_diff_host_rate", "share", "Distinct hosts among `dst_host_srv_count`, over it."),
    Column("dst_host_serror_rate", "share", "Of `dst_host_count`, those with a SYN error."),
    Column("dst_host_srv_serror_rate", "share", "Of `dst_host_srv_count`, those with a SYN error."),
    Column("dst_host_rerror_rate", "share", "Of `dst_host_count`, those that were reset."),
    Column("dst_host_srv_rerror_rate", "share", "Of `dst_host_srv_count`, those that were reset."),
)
KDD = BASIC + CONTENT + TIME_WINDOW + LONG_WINDOW
