# SPDX-License-Identifier: GPL-2.0-only
"""The README's bar chart, as SVG."""

WIDTH, LEFT, FULL_BAR = 720, 180, 440
TOP, ROW, BAR = 84, 52, 13
STOCK, INK = "#b4b9c0", "#1f2328"
OURS = {"our client": "#1f6fd0", "our server": "#e08a1e"}


def _text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" fill="{INK}"{style}>{words}</text>'


def _bar(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.0f}" height="{BAR}" fill="{colour}"/>'


def draw(shares: dict[str, list[float]], setting: str) -> str:
    """For each kind of work, the instructions of our client and server as shares of stock's."""
    height = TOP + ROW * len(shares)
    scale = FULL_BAR / max(1, *(max(sides) for sides in shares.values()))
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
             'font-family="sans-serif" font-size="13">',
             '<rect width="100%" height="100%" fill="white"/>',
             _text(16, 24, "Instructions for each operation", ' font-size="16" font-weight="bold"'),
             _text(16, 43, f"{setting}. Shorter is better.")]
    for index, (name, colour) in enumerate({"stock (100%)": STOCK, **OURS}.items()):
        x = LEFT + 150 * index
        parts += [_bar(x, 56, BAR, colour), _text(x + 20, 68, name)]
    for index, (name, sides) in enumerate(shares.items()):
        y = TOP + ROW * index
        parts += [_text(LEFT - 10, y + 2 * BAR, name, ' text-anchor="end"'),
                  _bar(LEFT, y, scale, STOCK)]
        for share, colour in zip(sides, OURS.values()):
            y += BAR + 1
            parts += [_bar(LEFT, y, scale * share, colour),
                      _text(LEFT + scale * share + 6, y + BAR - 2, f"{share:.0%}")]
    return "\n".join([*parts, "</svg>", ""])
