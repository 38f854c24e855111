"""Regression on its own, outside a bandit."""

from ivbandit.regression._dual_iv import DualIV
from ivbandit.regression._kernel_glm import KernelGLM

__all__ = ["DualIV", "KernelGLM"]
