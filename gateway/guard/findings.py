"""Where every fault is reported, and where `warn` is applied."""

from gateway.wire.faults import Fault, Reason

# A warned fault can recur in every frame, and a decision is one log line.
MAX_WARNINGS = 32


class Findings:
    def __init__(self, warn: frozenset[Reason]) -> None:
        self.warn = warn
        self.fault: Fault | None = None
        self.warned: list[Fault] = []
        self.notices: list[str] = []
        """What could not be checked."""

    def report(self, fault: Fault) -> None:
        """The first fault that refuses is final."""
        if self.fault is not None:
            return
        if fault.reason not in self.warn:
            self.fault = fault
        elif fault not in self.warned:
            is_new_reason = all(each.reason is not fault.reason for each in self.warned)
            if is_new_reason or len(self.warned) < MAX_WARNINGS:
                self.warned.append(fault)

    def notice(self, sentence: str) -> None:
        if sentence not in self.notices and len(self.notices) < MAX_WARNINGS:
            self.notices.append(sentence)
