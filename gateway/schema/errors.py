"""The ways in which a schema can fail to give a verdict."""


class SchemaError(ValueError):
    """The schema is valid under no draft, or refers to something outside itself."""


class SchemaLimitError(SchemaError):
    """The schema is past a stated limit of size or complexity."""


class TooCostlyError(Exception):
    """Matching a pattern against this text could stall the process, so there is no verdict."""
