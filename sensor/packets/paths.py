"""URLs and file names, without the secrets that they may hold.

No rule of length or spelling tells `/reset/tulip` from `/docs/intro`, so only well-known words show.
"""

import re
from urllib.parse import unquote_plus

MASK = "***"
_ENDINGS = (
    "7z asp aspx bak bat bin cfg cgi conf css csv db dll doc docx elf env exe gif gz htm html ico ini jar "
    "jpg js json jsp log pdf pem php pl png ps1 py rar sh sql svg tar tgz txt war xls xlsx xml yaml yml zip"
)
_NAMES = (
    "actuator admin administrator api app assets auth authorized aws backup backups boot cmd config console "
    "content credentials dashboard data debug default dev docs download etc favicon files git graphql head "
    "health home htaccess htpasswd id images includes index info install key keys login logout logs manager "
    "metrics pass passwd password phpinfo phpmyadmin proc pub public pwd register reset robots root rsa "
    "search server setup shadow shell signin sitemap ssh static status svn swagger system32 test tmp token "
    "upload uploads user users usr v1 v2 v3 var vendor web windows wp www xmlrpc"
)
_KNOWN_ENDINGS = frozenset(_ENDINGS.split())
_KNOWN_WORDS = _KNOWN_ENDINGS | {"", *_NAMES.split()}
# A name or a password may itself be a well-known word.
_AFTER_LOGIN = re.compile(r"(?is)(/(?:login|auth|user|pass|password|pwd|token|key)/).+")
_PARAMETER = re.compile(r"([A-Za-z_][\w.\[\]-]{0,30})=[^=]")
_SQL = re.compile(
    r"(?i)\bunion\b.{1,12}\bselect\b|\b(or|and)\b.{1,12}=|\b(sleep|benchmark)\(|information_schema"
)


def _masked_segment(segment: str) -> str:
    if _KNOWN_WORDS.issuperset(re.split("[._-]", segment.lower())):
        return segment
    _, dot, ending = segment.rpartition(".")
    return f"{MASK}.{ending}" if dot and ending.lower() in _KNOWN_ENDINGS else MASK


def masked_url(url: str) -> str:
    path, has_query, query = url.partition("?")
    path = "/".join(map(_masked_segment, _AFTER_LOGIN.sub(rf"\1{MASK}", path).split("/")))
    if not has_query:
        return path
    names = (_PARAMETER.match(parameter) for parameter in query.split("&"))
    shown = "&".join(f"{name[1]}={MASK}" if name else MASK for name in names)
    return f"{path}?{shown}" + " (with SQL in it)" * bool(_SQL.search(unquote_plus(query)))
