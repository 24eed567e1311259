"""Failure messages, made into signatures that are equal when the cause is. docs/clusters.md gives the method."""

from ciview.analysis.signatures.masking import mask
from ciview.analysis.signatures.signing import Signature, sign, sign_log

__all__ = ["Signature", "mask", "sign", "sign_log"]
