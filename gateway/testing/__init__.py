"""Helpers for testing programs that call a model: scripted replies, and a pytest fixture."""
