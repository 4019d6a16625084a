"""What the tests of writing share: a record of a whole tree, and a project that may be changed."""

import os
import stat
from pathlib import Path

from harness import Served

WRITABLE = ["read", "search", "git", "write"]


def tree(root):
    """Every name below `root` with its mode, and its bytes or link target. No link is followed."""
    found = {}
    for folder, folders, files in os.walk(root):
        for path in (Path(folder, name) for name in folders + files):
            mode = path.lstat().st_mode
            body = os.readlink(path) if stat.S_ISLNK(mode) else stat.S_ISREG(mode) and path.read_bytes()
            found[str(path.relative_to(root))] = (stat.filemode(mode), body)
    return found


def addition(path, line="new"):
    """A unified diff that creates a file of one line."""
    return f"--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+{line}\n"


def replacement(path, old_text, new_text, **more):
    return {"path": path, "old_text": old_text, "new_text": new_text, **more}


class Editor(Served):
    """Calls that also check what every write promises about the tree."""

    def __init__(self, served, root):
        super().__init__(served.gate, served.caller)
        self.root = root

    def changes(self, tool, /, **arguments):
        answer = self.call(tool, **arguments)
        assert isinstance(answer["change_id"], str), answer.text
        return answer

    def changes_nothing(self, tool, /, **arguments):
        answer = self._leaving_the_tree(tool, arguments)
        assert answer["change_id"] is None
        return answer

    def repeats(self, done, tool, /, **arguments):
        """A call sent again gets the id of the change that it made, in case the first reply was lost."""
        answer = self._leaving_the_tree(tool, arguments)
        assert answer["change_id"] == done["change_id"]
        assert "already" in answer.text

    def refuses(self, code, tool, /, **arguments):
        answer = self._leaving_the_tree(tool, arguments)
        assert answer.code == code, (tool, arguments, answer.text)
        assert "Nothing was changed." in answer.text
        assert str(self.root) not in answer.text
        return answer

    def edit(self, path, old_text, new_text, **more):
        return self.changes("edit_files", edits=[replacement(path, old_text, new_text, **more)])

    def undo(self, answer):
        return self.changes("undo", change_id=answer["change_id"])

    def _leaving_the_tree(self, tool, arguments):
        before = tree(self.root)
        answer = self.call(tool, **arguments)
        assert tree(self.root) == before, (tool, arguments, answer.text)
        return answer
