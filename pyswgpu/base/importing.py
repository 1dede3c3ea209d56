"""Imports a command's modules sooner. Python keeps their bytecode, but compiles the methods of
every dataclass anew at each start, which is nearly half of the time that our own imports take."""

import dataclasses
import gc
import marshal
import sys
from importlib import import_module
from types import CodeType
from typing import Any

from pyswgpu.base.cache import cached
from pyswgpu.version import VERSION


def import_quickly(name: str) -> None:
    """Imports a module, and takes the code of those methods from the cache. Code is found by its
    whole text, so an outdated entry costs only time. This changes `dataclasses` meanwhile, and
    the cycle collector, so it is not for a library."""
    compiled: dict[str, CodeType] = {}

    def execute(text: str, *namespaces: dict[str, Any]) -> None:
        if text not in compiled:
            compiled[text] = compile(text, "<string>", "exec")
        exec(compiled[text], *namespaces)

    def first_import() -> bytes:
        import_module(name)
        return marshal.dumps(compiled)

    vars(dataclasses)["exec"] = execute  # which hides the built-in from that module alone
    gc.disable()  # modules are no garbage, now or later
    try:
        key = f"{sys.version} {sys.flags.optimize} {VERSION} {name}"
        compiled.update(marshal.loads(cached("python", key, first_import)))
        import_module(name)
    finally:
        del vars(dataclasses)["exec"]
        gc.freeze()
        gc.enable()
