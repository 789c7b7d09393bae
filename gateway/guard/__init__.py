"""The guard decides what a client may see of one response. It does no I/O.

    upstream bytes -> framer -> dialect reader -> events -> batch -> verdict
                         \\------- original bytes, forwarded or held -------> client

Give `Guard.feed` each read and send on what it returns. Call `finish` at the end of the body, or `fail` if
there will be none. Once `fault` is set it is final: stop reading, and send `refusal()`. If `finish` leaves
no fault the batch has passed, but its bytes stay held until the caller takes them with `release`, so that
validators and the recorder can come first.

A server, an offline replay and a test all drive it alike, so the policy exists once.
"""

from gateway.guard.calls import CheckedCall
from gateway.guard.decision import CallSummary, Decision, Verdict
from gateway.guard.guard import Guard
from gateway.guard.policy import WARNABLE, Policy, Rule

__all__ = ["WARNABLE", "CallSummary", "CheckedCall", "Decision", "Guard", "Policy", "Rule", "Verdict"]
