"""A bank as one ONNX file. docs/export.md describes its inputs, outputs and metadata."""

from expertgate.export.writing import export_onnx

__all__ = ["export_onnx"]
