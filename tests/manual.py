"""Following a page of the manual as a reader would."""

import re
import shlex
import sys

from milrun.experiment.config.loading import load_experiment


def follow(blocks, cli, folder, monkeypatch):
    """Python blocks are run, or saved if they open with a file name; configs are loaded; `$` commands are run."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    names = {}
    for language, code in blocks:
        saved = re.match(r"# (\w+\.(?:py|yaml))\n", code)
        if saved:
            (folder / saved[1]).write_text(code, encoding="utf-8")
            monkeypatch.delitem(sys.modules, saved[1].removesuffix(".py"), raising=False)
        if language == "python" and not saved:
            exec(code, names)
        elif language == "yaml":
            assert load_experiment(folder / saved[1]).config.methods
        elif language == "console":
            for command in re.findall(r"^\$ milrun (.*)", code.replace("\\\n", ""), re.MULTILINE):
                one_job = ["--jobs", 1] if command.startswith(("run", "reproduce", "compare")) else []
                result = cli(*shlex.split(command), *one_job)
                assert result.status == 0, result.err
    return names
