"""The bases of an oligo as suppliers and papers write it, such as 5'-FAM-AC*G rArC/3BHQ_1/-3'."""

import re

from pyswgpu.model.alphabets import INOSINE, NUCLEOTIDE_CODES
from pyswgpu.model.sequences import printable

# Dyes, quenchers and other groups that add no base, in capitals and without dashes or blanks.
_LABEL = re.compile(
    r"""(?:5|6|56)?(?:FAM|HEX|TET|JOEN?|ROXN?|TAMRA|TAM(?:N|SP)?|FITC)K?
    | VIC | NED | PET | ABY | JUN | LIZ | SUN | MAXN? | YAK(?:YEL|IMAYELLOW)? | FLC?
    | FLUORESCEIN | TEXASRED | TEX(?:RD)?(?:615)? | TXRD | CY(?:ANINE)?[357](?:\.?5)?(?:SP)?
    | (?:ATTO|ALEXA?|ALEXAFLUOR|AF|TYE|IRD(?:YE)?|QUASAR|LC|CALFLUOR[A-Z]*)\d{3}N{0,2}
    | MGB(?:NFQ|EC|EQ|ECLIPSE)? | NFQ(?:MGB)? | BHQ[0-3]? | BBQ(?:650)? | QSY\d{0,2} | ECLIPSE
    | DAB(?:CYL)? | IAB(?:KFQ|RQSP) | IB[FR]Q | ZEN | TAO
    | BIO(?:TIN)?(?:TEG|SG)? | BTN(?:TG)? | DIG(?:N|OXIGENIN)? | P | PHO | PHOS(?:PHATE)? | PO4
    | OH | R?APP | NH2 | AMINO(?:C\d+)? | AMM?(?:C\d+|O) | THIO(?:L|MC[36]D) | AZIDEN?""",
    re.VERBOSE,
)
_SPACER = re.compile(r"(?:SP(?:ACER)?)?C(?:3|6|12)(?:SPACER)?|SP(?:ACER)?(?:9|18)")
# Groups that hold a base, or are one.
_BASE = re.compile(
    r"(?:[RDMF+]|DD|DEOXY|5?MED|2MOER|2F|2OME|BIOD|FLUOR|AMMC6)([ACGTUI])|([ACGTUI])"
)
_CODES = {"AG": "R", "CT": "Y", "GT": "K", "AC": "M", "CG": "S", "AT": "W"}
_CODES |= {"CGT": "B", "AGT": "D", "ACT": "H", "ACG": "V", "ACGT": "N"}

_TYPED = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-")
    | dict.fromkeys("\xad\u200b\u2060\ufeff", "")
)
_PRIME = r"(?:['`\"]|[^\0-\x7f\s])"  # word processors have many
_FIRST_END = re.compile(rf"\s*([53])(?:\s*{_PRIME}[\s-]*|\s*-[\s-]*)")
_LAST_END = re.compile(rf"(?:(?<![\d.])([53])\s*{_PRIME}|(?<=-)([53]))[\s.]*$")
_DIRECTION = re.compile(r"(?i)^(f|r|fwd?|rv|rev|for|forward|reverse|(anti)?sense)( primer)? ?: ?")
_BEFORE_FIRST_END = re.compile(rf"^(.{{1,30}}?)[ -]+(5{_PRIME})")
_AFTER_LAST_END = re.compile(rf"(3{_PRIME})[ -]*(\w.{{0,30}})$")
_GROUP = re.compile(r"/[^/]{1,40}/|\[[^\[\]]{1,40}\]|\([^()]{1,40}\)")
_WORD = re.compile(r"[^\s-]+")
_SUGAR = r"[rdmf]"
_MARKED_BASE = re.compile(rf"{_SUGAR}(?=[A-Z])")
_SURE_SUGARS = re.compile(rf"{_SUGAR}[ACGTU]\*?[rdmf+][ACGTU]|{_SUGAR}U|f[ACG]")
_SUGARS_IN_ONE_CASE = re.compile(r"(?i)(?:r[ACGU]){8,}")
_JOINED_LABEL = re.compile(r"(VIC)[ACGT]{12,}(?:MGB|TAMRA)?|[ACGT]{12,}(MGB|TAMRA)")
_CODE_LETTERS = (NUCLEOTIDE_CODES + INOSINE).decode()
# These tell oligos and their marks from other text. They are estimates, not tuned, and results
# depend on them.
_SURELY_BASES = 8  # so many nucleotide codes in a row are hardly a word
_LONGEST_LABEL = 3  # in words, as in Alexa Fluor 488
_LONGEST_WRITTEN = 2000  # no supplier makes so long an oligo


def bases(text: str, is_nucleotides: bool = False) -> str:
    """Returns an oligo without a supplier's marks, but with its dots and whatever else is not ours
    to judge. Unless it `is_nucleotides`, what looks like a peptide stays as it is. Raises
    ValueError for a mark whose meaning is not clear."""
    if len(text) > _LONGEST_WRITTEN:
        return text
    if text.isalpha() and (text.isupper() or text.islower()):
        if _SUGARS_IN_ONE_CASE.fullmatch(text) and len(set(text)) > 3:
            raise ValueError(f"if each {text[0]!r} marks a sugar, write the bases as in rArC")
        if joined := _JOINED_LABEL.fullmatch(text):
            raise ValueError(f"if {joined[1] or joined[2]!r} is a label, set it apart with a dash")
        return text
    text = " ".join(text.translate(_TYPED).split())
    if not (is_nucleotides or resembles(text)):
        return text
    text, backwards = _without_ends(_without_outer_labels(_DIRECTION.sub("", text)))
    text = re.sub(r"[\s-]dd([ACGT])$", r"\1", text.rstrip(" -"))  # a dideoxy base at the end
    text = _without_labels(_GROUP.sub(_bases_of_group, text))
    text = _without_sugars(re.sub(r"[\s-]+", "", text))
    text = re.sub(r"\+(?=[A-Za-z])|\*", "", text)  # locked bases, and phosphorothioate bonds
    if odd := re.search(r"[][()/+']|(?<=[ACGTU])s(?=[ACGTU]s)", text):
        raise ValueError(f"the mark {odd[0]!r} is not understood; write only the bases")
    return text[::-1] if backwards else text


def resembles(text: str) -> bool:
    """Whether it is more like an oligo, be it marked or mistyped, than a peptide or a word."""
    text = text[:_LONGEST_WRITTEN].translate(_TYPED)
    has_ends = bool(re.match(rf"\s*[53]\s*{_PRIME}", text))
    words = re.findall(r"[A-Za-z]+", _GROUP.sub("", text))
    letters = "".join(word for word in words if not _LABEL.fullmatch(word.upper()))
    if _SURE_SUGARS.search(letters):
        letters = _MARKED_BASE.sub("", letters)
    letters = letters.upper()
    share = sum(map(letters.count, "ACGTUN")) / max(len(letters), 1)
    if letters.strip(_CODE_LETTERS):
        longest = max(words, key=len).upper()
        is_long = len(letters) >= _SURELY_BASES + 4
        return is_long and (share >= 0.8 or bool(re.search("[ACGTU]{12}", longest)))
    if len(letters) >= _SURELY_BASES or has_ends:
        return share >= 0.4
    is_stop = text.count("*") == 1
    return share >= 0.6 and not is_stop


def _is_label(text: str) -> bool:
    return bool(_LABEL.fullmatch(_key(text)))


def is_mark(word: str) -> bool:
    """Whether it may belong to the oligo beside it: a label, an end, codes, or a run as in T30."""
    is_part = re.fullmatch(rf"(?i)[{_CODE_LETTERS}]+|(f[ACGU])+|d?[ACGTUN]\d+[VN]*", word)
    return bool(is_part or _is_label(word) or not re.fullmatch(r"\w[\w.=%]*", word))


def begins_with_label(text: str) -> bool:
    return bool(_words_of_label(_WORD.findall(text), from_start=True))


def _key(name: str) -> str:
    return re.sub(r"[\s_\u2122\xae-]+", "", name).upper()


def _without_outer_labels(text: str) -> str:
    """Removes the labels outside the marks of the ends, as in FAM-5'-...-3'-TAMRA."""
    if (first := _BEFORE_FIRST_END.match(text)) and _is_label(first[1]):
        text = text[first.start(2) :]
    if (last := _AFTER_LAST_END.search(text)) and _is_label(last[2]):
        text = text[: last.end(1)]
    return text


def _without_ends(text: str) -> tuple[str, bool]:
    """What is between 5' and 3', and whether those come in the other order."""
    first = _FIRST_END.match(text)
    text = text[first.end() :] if first else text
    last = _LAST_END.search(text)
    if last and last[2] and re.search(r"(?i)(BHQ|CY)-$", text[: last.start()]):
        last = None  # the number is the label's
    ends = first[1] if first else None, last[1] or last[2] if last else None
    if ends != ("3", "5") and (ends[0] == "3" or ends[1] == "5"):
        raise ValueError("its ends are marked unclearly; write it as 5'-...-3'")
    return text[: last.start()] if last else text, ends == ("3", "5")


def _bases_of_group(group: re.Match[str]) -> str:
    """Returns the bases that a group such as /5Phos/, [FAM], [dT] or (A/G) stands for. IDT begins a
    name with 5, 3 or i, for its place."""
    name = _key(group[0][1:-1])
    if re.fullmatch(r"[ACGTU]([/,][ACGTU])+", name):
        choices = "".join(sorted(set(name[::2].replace("U", "T"))))
        return _CODES.get(choices, choices)
    is_inside = all(
        re.search("[A-Za-z]", _GROUP.sub("", side))
        for side in (group.string[: group.start()], group.string[group.end() :])
    )
    for each in name, re.sub("^[53I]", "", name):
        if _LABEL.fullmatch(each) or (_SPACER.fullmatch(each) and not is_inside):
            return ""
        if base := _BASE.fullmatch(each):
            return base[1] or base[2]
    raise _unknown(group[0])


def _without_labels(text: str) -> str:
    """Removes the labels at either end. Dashes or blanks set the labels apart from the bases, which
    may themselves be in groups."""
    words = _WORD.findall(re.sub(r"^\s*p(?=[ACGTU]{4})", "", text))  # a phosphate
    for from_start in (True, False):
        while count := _words_of_label(words, from_start):
            words = words[count:] if from_start else words[:-count]
    words = [word for word in words if word not in ("ZEN", "TAO")]  # quenchers between bases
    has_plain_run = any(re.fullmatch(r"(?i)[ACGTU]{12,}", word) for word in words)
    for word in words if len(words) > 1 else ():
        letters = re.sub(r"[^A-Za-z]", "", _MARKED_BASE.sub("", word))
        if letters.upper().strip(_CODE_LETTERS) or (has_plain_run and _is_no_motif(letters)):
            raise _unknown(word)
    return " ".join(words)


def _is_no_motif(letters: str) -> bool:
    """Whether ambiguity codes beside plain bases spell a label, unlike NGG, TTTV or VN."""
    if re.search("(?i:inv)|^i[ACGT]$", letters):  # an inverted base
        return True
    if not letters or "N" in letters.upper():
        return False
    return bool(re.search("(?i)[MDBHKSW]", letters) or not re.search("(?i)[ACGTUIX]", letters))


def _words_of_label(words: list[str], from_start: bool) -> int:
    for count in range(min(_LONGEST_LABEL, len(words) - 1), 0, -1):
        name = _key("".join(words[:count] if from_start else words[-count:]))
        if _LABEL.fullmatch(name) or _SPACER.fullmatch(name):
            return count
    return 0


def _without_sugars(text: str) -> str:
    """Removes the marks of sugars. A small r, d, m or f before a capital names that base's sugar.
    But the first three are also ambiguity codes, which some write small among capitals."""
    if not (marked := _MARKED_BASE.search(text)):
        return text
    unmarked = _MARKED_BASE.sub("", text)
    has_small_codes = re.search(r"[rykmswbdhv]", unmarked)
    if _SURE_SUGARS.search(text) and not has_small_codes:
        return unmarked
    if re.search(r"[a-z]", unmarked) and not re.search(rf"({_SUGAR}[ACGTU]){{3}}", text):
        return text
    mark = text[marked.start() : marked.end() + 1]
    raise ValueError(
        f"the {mark[0]!r} in {mark!r} may mark a sugar or be an ambiguity code; "
        f"leave it out, or write {mark[0].upper()!r}"
    )


def _unknown(mark: str) -> ValueError:
    return ValueError(f"the mark {printable(mark)!r} is not understood; write only the bases")
