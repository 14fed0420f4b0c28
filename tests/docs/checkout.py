"""A copy of the working tree, for commands that write into it."""

import shutil
import subprocess

from tests.support import ROOT, need_programs


def copy_checkout(folder):
    """Without what git ignores, as in a fresh clone."""
    need_programs("git")
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    return folder
