"""Writes tables.txt by asking the tokenizers library about each code point."""

from collections.abc import Callable, Iterable
from itertools import groupby
from pathlib import Path
from textwrap import wrap

from tokenizers import Regex, normalizers, pre_tokenizers

EVERY = [chr(c) for c in range(0x110000) if not 0xD800 <= c < 0xE000]
IN_USE = [c for c in EVERY if c < "\U00034000" or "\U000e0000" <= c < "\U000e1000"]


def ranges(members: Iterable[str]) -> list[str]:
    codes = enumerate(sorted(map(ord, members)))
    runs = ([c for _, c in run] for _, run in groupby(codes, lambda p: p[1] - p[0]))
    return [f"{run[0]:x}-{run[-1]:x}" for run in runs]


def removed_by(normalizer: normalizers.Normalizer) -> list[str]:
    return ranges(set(EVERY) - set(normalizer.normalize_str("".join(EVERY))))


def matching(pattern: str) -> list[str]:
    return removed_by(normalizers.Replace(Regex(pattern), ""))


def where(test: Callable[[str], bool]) -> list[str]:
    return ranges(filter(test, IN_USE))


def normalized() -> list[str]:
    """Returns the characters that a normal form splits, moves or joins."""
    nfd, nfkd = normalizers.NFD().normalize_str, normalizers.NFKD().normalize_str
    changed = [c for c in IN_USE if nfkd(text := f"\u0345{c} {c}\u0334") != text]
    return ranges({*changed, *nfd("".join(changed))})


def main() -> None:
    clean = normalizers.BertNormalizer(True, False, False, False)
    accents = normalizers.BertNormalizer(False, False, True, False)
    lower = normalizers.Lowercase().normalize_str
    bert = pre_tokenizers.BertPreTokenizer().pre_tokenize_str
    digits = pre_tokenizers.Digits().pre_tokenize_str
    words = pre_tokenizers.Whitespace().pre_tokenize_str
    categories = ["L", "Lu", "Ll", "Lt", "Lm", "Lo", "M", "N", "Nd", "P", "S", "Z"]
    tables = {name: matching(rf"\p{{{name}}}") for name in categories} | {
        "space": matching(r"\s"),
        "normalized": normalized(),
        "control": ranges(c for c in EVERY if not clean.normalize_str(c)),
        "accent": where(lambda c: not accents.normalize_str(c)),
        "combining": removed_by(normalizers.StripAccents()),
        "punctuation": where(lambda c: len(bert(f"a{c}a")) == 3),
        "numeric": where(lambda c: len(digits(f"a{c}a")) == 3),
        "word": where(lambda c: len(words(f"a{c}a")) == 1),
        "lower": [f"{ord(c):x}-{ord(lower(c)[0]):x}" for c in IN_USE if lower(c) != c],
    }
    blocks = ("\n".join(wrap(" ".join([name, *pairs]), 100)) for name, pairs in tables.items())
    Path(__file__).with_name("tables.txt").write_text("\n\n".join(blocks) + "\n")


if __name__ == "__main__":
    main()
