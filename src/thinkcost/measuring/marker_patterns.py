"""The markers around reasoning that is written into a reply."""

_NAME = "[Tt]hink|THINK|[Tt]hinking|reasoning|[Tt]hought|scratchpad|seed:think|mm:think|longcat_think"
OPEN = "|".join(
    [
        f"<(?:{_NAME})>",
        r"\[THINK\]",
        "◁think▷",
        r"<\|(?:begin_of_thought|START_THINKING|inner_prefix)\|>",
        r"<\|channel\|>analysis<\|message\|>",
        r"<\|channel>thought",
        r"<\|im_start\|>think",
    ]
)
CLOSE = "|".join(
    [
        f"</(?:{_NAME})>",
        r"\[/THINK\]",
        "◁/think▷",
        r"<\|(?:end_of_thought|begin_of_solution|END_THINKING|inner_suffix)\|>",
        r"<\|channel\|>final ?(?:<\|constrain\|>[a-z]+)?<\|message\|>",
        "assistantfinal",
        r"<channel\|>",
        r"<\|im_start\|>answer",
        r"\[BEGIN FINAL RESPONSE\]",
    ]
)
# Special tokens around a turn or a solution, which belong to neither part.
FRAME = (
    r"<\|start\|>assistant|<\|(?:end|return|im_end|end_of_solution|START_RESPONSE|END_RESPONSE)\|>"
    r"|\[END FINAL RESPONSE\]"
)
STARTS_OPEN = rf"^\s*+(?:(?:{FRAME}|<s>)\s*+)?(?:{OPEN})"
