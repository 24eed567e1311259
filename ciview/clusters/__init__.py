"""Failure messages, made into signatures that are equal when the cause is. docs/clusters.md gives the method."""

from ciview.clusters.masking import mask
from ciview.clusters.signing import Signature, sign, sign_log

__all__ = ["Signature", "mask", "sign", "sign_log"]
