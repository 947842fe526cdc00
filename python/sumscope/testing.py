"""Assertions for pytest, or for any test framework that reports `AssertionError`."""

from ._assertions import assert_close_to_exact, assert_invariant

__all__ = ["assert_close_to_exact", "assert_invariant"]
