"""Logs that evaluation harnesses and trainers write. A new one is a module with FORMATS, listed here."""

from thinkcost.read.harnesses import (
    batch,
    evalscope,
    helm,
    inspect_ai,
    lighteval,
    lm_eval,
    nemo_skills,
    opencompass,
    otlp,
    promptfoo,
    qwen_math,
    rollouts,
)
from thinkcost.read.response import Format

FORMATS: tuple[Format, ...] = (
    *inspect_ai.FORMATS,
    *evalscope.FORMATS,
    *lm_eval.FORMATS,
    *helm.FORMATS,
    *lighteval.FORMATS,
    *opencompass.FORMATS,
    *promptfoo.FORMATS,
    *batch.FORMATS,
    *otlp.FORMATS,
    *nemo_skills.FORMATS,
    *qwen_math.FORMATS,
    *rollouts.FORMATS,
)
