"""Which end of a read an adapter's header names."""

import re
import unicodedata

_END = {"5": 5, "five": 5, "3": 3, "three": 3}
_MARK = re.compile(
    r"""(?: (?<![a-z])end\s*[=:]+\s* | (?<!paired\s)(?<!single\s)(?<=\s)end\s+ )
        ["'\u2018\u201c]? (5|3|five|three) (?:[-_]?p(?:rime)?)? (?![a-z0-9]|[.-][0-9])""",
    re.VERBOSE,
)
_ASSIGNMENT = re.compile(r"(?<=\s)end\s*=")
_HINT = re.compile(
    r"""(?<![a-z0-9]) (?: end[-_]?5(?![0-9]) | (?:5|five)[-_\s]?(?:prime|end)
                        | 5['\u2019\u2032](?!.*3['\u2019\u2032]) )""",
    re.VERBOSE,
)


def named_end(title: str) -> int | None:
    """5 or 3. Raises ValueError for a header that names both, or something else."""
    title = _plain(title)
    ends = {_END[word] for word in _MARK.findall(title)}
    if len(ends) > 1 or _ASSIGNMENT.search(_MARK.sub("", title)):
        raise ValueError("the header may say either end=3 or end=5")
    return ends.pop() if ends else None


def hints_at_five_prime(title: str) -> bool:
    """In words that are too loose to act on. A direction, such as 5'-3', is no hint."""
    return bool(_HINT.search(_plain(title)))


def _plain(title: str) -> str:
    return unicodedata.normalize("NFKC", title).lower()
