"""After the body and before the release: the operator's validators, then the recording."""

import asyncio
from time import monotonic

from gateway.guard import CheckedCall, Guard
from gateway.guard.values import same_value
from gateway.server.attempt import Attempt
from gateway.server.extensions import ExtensionError
from gateway.server.services import Services
from gateway.wire.faults import Fault, Reason


async def validate(services: Services, attempt: Attempt) -> None:
    guard, began = attempt.guard, monotonic()
    if guard is None or not guard.ended or not guard.batch.calls or attempt.failure:
        return
    for name in attempt.policy.validators:
        if guard.fault is None and (fault := await _ask_validator(services, attempt, guard, name)):
            guard.fail(fault)
    attempt.add_time(began)


async def record(services: Services, attempt: Attempt) -> None:
    """If this fails, a batch that had passed is refused."""
    capture, decision, policy = attempt.capture, attempt.decision, attempt.policy
    if capture is None or attempt.status is None:
        return
    began, recorder = monotonic(), services.recorder
    capture.close(ended=attempt.ended, broken=attempt.is_broken, failed=attempt.failure is not None)
    try:
        if policy.on_capture:
            recording = await asyncio.to_thread(capture.recording, decision)
            await services.extensions.call(policy.on_capture, recording, policy.validator_timeout_seconds)
    except ExtensionError as error:
        services.log_failure(str(policy.on_capture), error, decision.id)
        _unrecorded(attempt, f"{policy.on_capture} {error}")
    try:
        if recorder is not None and recorder.wants(decision):
            decision.recording = await asyncio.to_thread(recorder.save, capture, decision)
    except OSError as error:
        services.log.error("recording_failed", id=decision.id, message=error.strerror)
        _unrecorded(attempt, f"the recording could not be written: {error.strerror}")
    attempt.add_time(began)


def _unrecorded(attempt: Attempt, sentence: str) -> None:
    if attempt.guard is not None and attempt.guard.ended:
        attempt.guard.fail(Fault(Reason.RECORDING_ERROR, sentence))
        attempt.decide()


async def _ask_validator(services: Services, attempt: Attempt, guard: Guard, name: str) -> Fault | None:
    calls = await asyncio.to_thread(guard.checked_calls)
    try:
        answer = await services.extensions.call(name, calls, attempt.policy.validator_timeout_seconds)
    except ExtensionError as error:
        services.log_failure(name, error, attempt.decision.id)
        return Fault(Reason.VALIDATOR_ERROR, f"validator {name} {error}", rule=name)
    if not await asyncio.to_thread(_are_unchanged, calls, guard):
        return Fault(
            Reason.VALIDATOR_ERROR, f"validator {name} changed the calls, which it cannot do", rule=name
        )
    if answer is None or answer is True:
        return None
    if answer is False or isinstance(answer, str):
        return Fault(
            Reason.RULE_VIOLATED, f"validator {name} rejected the batch", rule=name, quote=answer or None
        )
    return Fault(Reason.VALIDATOR_ERROR, f"validator {name} returned neither None nor a message", rule=name)


def _are_unchanged(calls: list[CheckedCall], guard: Guard) -> bool:
    def fields(batch: list[CheckedCall]) -> list[list[object]]:
        return [[getattr(call, name, ...) for name in CheckedCall.__slots__] for call in batch]

    return same_value(fields(calls), fields(guard.checked_calls()), exact=True)
