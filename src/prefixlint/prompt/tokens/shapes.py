"""Sort o200k tokens into the shapes that Claude's tokenizers treat alike."""

import unicodedata

_SCRIPTS = {
    "LATIN": "accented",
    "CYRILLIC": "cyrillic",
    "CJK": "han",
    "HIRAGANA": "kana",
    "KATAKANA": "kana",
    "HANGUL": "hangul",
}


def shape_of(token: bytes) -> str:
    """A script and a form, as in `ascii-word` or `punctuation-newline`."""
    try:
        text = token.decode()
    except UnicodeDecodeError:
        # Chinese, Japanese and Korean characters start with these bytes.
        return "bytes-cjk" if any(0xE3 <= byte <= 0xED for byte in token) else "bytes-other"
    if text.isspace():
        return "space-newline" if "\n" in text else "space-one" if text == " " else "space-run"
    if text.isdigit():
        return "digits"
    if len(text) >= 8 and len(set(text)) == 1:
        return "run-of-one-character"
    letters = [char for char in text if unicodedata.category(char)[0] in "LM"]
    if not letters:
        form = "newline" if "\n" in text else "spaced" if text[0] == " " else "joined"
        script = "symbol" if not text.isascii() else "quote" if '"' in text else "punctuation"
        return f"{script}-{form}"
    form = "word" if text[0] == " " else "piece"
    if not (highest := max(letters)).isascii():
        name = unicodedata.name(highest, "?").replace("-", " ").split()[0]
        return f"{_SCRIPTS.get(name, 'other')}-{form}"
    if form == "piece" and text[0] != letters[0]:
        form = "after-mark"
    if len(letters) > 1 and text.isupper():
        return f"capitals-{form}"
    if form == "piece" and letters[0].isupper():
        return "camel-case"
    return f"ascii-{form}{'-capital' if letters[0].isupper() else ''}"


def script_of(shape: str) -> str:
    return shape if shape.startswith("bytes") else shape.partition("-")[0]
