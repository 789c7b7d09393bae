"""Bounded runs of the gateway under load and faults, on loopback. See docs/reliability.md. Linux only."""
