"""Measure the Claude token ranges against ctok, or fit them anew.

    python3.12 -m pip install . ctok==1.3.0 scipy
    python3.12 benchmarks/calibrate.py FOLDER [--fit]

The texts are downloaded into FOLDER with apt-get, pip and npm. With --fit, install with `-e`.
"""

import argparse
import hashlib
import json
import lzma
import unicodedata
from collections import Counter
from pathlib import Path
from statistics import median

import ctok
import numpy as np
from calibration_texts import Sample, download, samples
from scipy.optimize import nnls

from prefixlint.facts import RULES_DIR
from prefixlint.prompt.tokens.counter import TokenCounter
from prefixlint.prompt.tokens.estimate import COSTS_FILE, Calibration, Profile, profile_of
from prefixlint.prompt.tokens.shapes import shape_of
from prefixlint.prompt.tokens.vocabulary import encode, encoding

CTOK_VERSIONS = {"claude-3": "3.0", "claude-4.7": "4.7"}
MISSES_PER_SIDE = 0.001  # of the fitted samples: far under 1%, to leave room for new text
PULL_TO_PLAIN_SUM = 30  # keeps the weights of a rare shape near its measured cost
LEAST_SPREAD = 0.007  # so that no script passes for exact
# Set by hand: the texts have too few long runs, such as `aaaaaaaa`, to show how far they stray.
RUN_MARGINS = (0.7, 1.7)
HEADER = """\
# How o200k tokens convert to Claude's. docs/tokens.md gives the method and its accuracy.
# Written by benchmarks/calibrate.py. Source: counts by ctok 1.3.0 (MIT, Sander Land).
"""


def reference_counts(texts: list[Sample], version: str, folder: Path) -> list[int]:
    """Without the tokens that frame a message. ctok is slow, so the counts are kept."""
    name = hashlib.sha256(json.dumps(texts).encode()).hexdigest()[:12]
    path = folder / f"counts-{version}-{name}.json"
    if not path.exists():
        frame = ctok.token_count("a", version) - 1
        path.write_text(json.dumps([ctok.token_count(s.text, version) - frame for s in texts]))
    return json.loads(path.read_text())


def vocabulary() -> list[bytes]:
    return encoding().decode_tokens_bytes(range(encoding().n_vocab))


def token_costs(version: str) -> bytes:
    """Each token is set between characters that join with nothing."""
    bare = {lead: ctok.token_count(f"{lead}日", version) for lead in "x日"}

    def cost(token: bytes) -> int:
        try:
            text = token.decode()
        except UnicodeDecodeError:
            return len(token)
        lead = "x" if text.startswith(" ") else "日"
        return ctok.token_count(f"{lead}{text}日", version) - bare[lead]

    return bytes(min(max(cost(token), 0), 255) for token in vocabulary())


def fit_shapes(profiles: list[Profile], counts: np.ndarray) -> dict[str, tuple[float, float]]:
    shapes = sorted({shape_of(token) for token in vocabulary()})
    terms = np.array(
        [[p.costs[s] for s in shapes] + [p.tokens[s] for s in shapes] for p in profiles]
    )
    plain_sum = np.repeat([1.0, 0.0], len(shapes))
    scale = np.sqrt(counts * (1 + counts / 1000))  # about how the error grows with size
    scaled, rest = terms / scale[:, None], (counts - terms @ plain_sum) / scale
    pull = PULL_TO_PLAIN_SUM * np.eye(len(plain_sum))
    weights = (plain_sum + np.linalg.solve(scaled.T @ scaled + pull, scaled.T @ rest)).round(3)
    return dict(zip(shapes, map(tuple, weights.reshape(2, -1).T.tolist()), strict=True))


def fit(profiles: list[Profile], counts: np.ndarray) -> Calibration:
    shapes = fit_shapes(profiles, counts)
    errors = counts - np.array([Calibration(shapes, {}, {}).centre(p) for p in profiles])
    spreads = [profile.spread_terms() for profile in profiles]
    names = sorted(set().union(*spreads))
    terms = np.array([[spread[name] for name in names] for spread in spreads])
    typical = nnls(terms / counts[:, None], abs(errors) / counts)[0].clip(LEAST_SPREAD)
    low, high = np.quantile(errors / (terms @ typical), [MISSES_PER_SIDE, 1 - MISSES_PER_SIDE])
    margins = [dict(zip(names, (typical * k).round(3).tolist(), strict=True)) for k in (-low, high)]
    margins[0]["run"], margins[1]["run"] = RUN_MARGINS
    return Calibration(shapes, *margins)


def refit(texts: list[Sample], references: dict[str, list[int]]) -> None:
    COSTS_FILE.write_bytes(lzma.compress(b"".join(map(token_costs, CTOK_VERSIONS.values()))))
    fitted = [n for n, sample in enumerate(texts) if not sample.held_out]
    tokens = [Counter(encode(unicodedata.normalize("NFC", texts[n].text))) for n in fitted]
    sections = [HEADER]
    for name, counts in references.items():
        result = fit([profile_of(each, name) for each in tokens], np.array(counts)[fitted])
        for part in ("shapes", "below", "above"):
            rows = (f"{key} = {json.dumps(v)}\n" for key, v in getattr(result, part).items())
            sections.append(f'["{name}".{part}]\n{"".join(rows)}')
    (RULES_DIR / "tokenizers.toml").write_text("\n".join(sections), encoding="utf-8")


def measure(texts: list[Sample], references: dict[str, list[int]]) -> None:
    counter = TokenCounter()
    columns = [f"{figure}, `{name}`" for name in references for figure in ("Inside", "Width")]
    print(f"| Held-out text | Samples | {' | '.join(columns)} |\n|---|{'---:|' * 5}")
    for kind in (*sorted({sample.kind for sample in texts}), "All"):
        chosen = [n for n, s in enumerate(texts) if s.held_out and kind in (s.kind, "All")]
        cells = [kind, f"{len(chosen):,}"]
        for name, counts in references.items():
            pairs = [(counter.count(texts[n].text, name), counts[n]) for n in chosen]
            inside = sum(found.low <= count <= found.high for found, count in pairs)
            width = median((found.high - found.low) / count for found, count in pairs)
            cells += [f"{inside / len(pairs):.1%}", f"{width:.0%}"]
        print(f"| {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the Claude token ranges against ctok.")
    parser.add_argument("folder", type=Path, help="where the texts and their counts are kept")
    parser.add_argument("--fit", action="store_true", help="first rewrite the calibration files")
    arguments = parser.parse_args()
    folder = arguments.folder
    if not any(folder.glob("udhr-*.tgz")):  # the last download
        folder.mkdir(parents=True, exist_ok=True)
        download(folder)
    texts = samples(folder)
    references = {name: reference_counts(texts, v, folder) for name, v in CTOK_VERSIONS.items()}
    if arguments.fit:
        refit(texts, references)
    measure(texts, references)


if __name__ == "__main__":
    main()
