"""Importing with the methods of dataclasses from the cache. Each import is a process."""

import os
import subprocess
import sys

SCRIPT = """
import dataclasses, gc
from pyswgpu.base import importing
texts = []
importing.compile = lambda text, *rest: texts.append(text) or compile(text, *rest)
importing.import_quickly("points")
from points import Point
assert gc.isenabled() and "exec" not in vars(dataclasses)
print(Point(), Point() == Point(), bool(texts))
"""


def test_methods_are_compiled_again_only_if_their_text_changes(tmp_path):
    def printed(field):
        module = f"import dataclasses\n@dataclasses.dataclass\nclass Point:\n    {field}\n"
        (tmp_path / "points.py").write_text(module)
        settings = {**os.environ, "PYSWGPU_CACHE_DIR": str(tmp_path / "cache")}
        script = f"import sys; sys.path.append({str(tmp_path)!r}){SCRIPT}"
        return subprocess.check_output([sys.executable, "-Bc", script], env=settings, text=True)

    assert printed("x: int = 1") == "Point(x=1) True True\n"
    assert printed("x: int = 2") == "Point(x=2) True False\n"
    assert printed("y: int = 3") == "Point(y=3) True True\n"
