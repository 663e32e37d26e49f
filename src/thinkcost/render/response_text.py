"""One response in a terminal."""

from thinkcost.analyse.response_views import Passage, ResponseView
from thinkcost.wording import visible

_LEVELS = "▁▂▃▄▅▆▇█"
_STRIP = 60


def response_text(shown: ResponseView, matching: int, colour: bool) -> str:
    def marked(text: str, code: str = "1;35") -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if colour else text

    def stretch(each: Passage) -> str:
        text = visible(each.text.replace("\r\n", "\n"))
        return {
            "text": text,
            "repeat": marked("⟦") + text + marked(f"⟧ × {each.count:,}\n"),
            "gap": marked(f"\n… {each.count:,} characters left out …\n", "2"),
            "loop": marked("\n▼ the loop begins here\n"),
        }[each.kind]

    tokens = "no token count" if shown.tokens is None else f"{'about ' * shown.tokens_estimated}{shown.tokens:,} tokens"
    looping = f", about {shown.loop_tokens:,} of them in a loop" if shown.loop_tokens else ""
    lines = [
        marked(visible(f"{shown.run}, {shown.item}: {shown.outcome}, {tokens}{looping}"), "1"),
        visible(shown.place),
    ]
    lines += [f"The costliest of {matching:,} that match."] * (matching > 1)
    if stale := shown.stale:
        width = min(_STRIP, len(stale))
        lines.append(
            "stale " + "".join(_LEVELS[round(7 * stale[place * len(stale) // width])] for place in range(width))
        )
    for name, stretches in shown.texts.items():
        lines += ["", marked(f"── {name}", "1"), "".join(map(stretch, stretches))]
    if shown.gold:
        lines += ["", marked("── gold", "1"), visible(shown.gold)]
    return "\n".join(lines + ["The log has no text for it."] * (not shown.texts)) + "\n"
