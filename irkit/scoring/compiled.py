"""The formulas as kernels."""

from irkit.jit import kernel, kernel_part
from irkit.scoring.formulas import ARITHMETIC, document_score, impact, saturation, score

for function in ARITHMETIC:
    kernel_part(function)

score, document_score, impact = kernel(score), kernel(document_score), kernel(impact)
saturation = kernel(saturation)

__all__ = ["document_score", "impact", "saturation", "score"]
