"""Readers for reference files. They judge form only, and need no service."""

from gateway.reference.files.recognise import read_file

__all__ = ["read_file"]
