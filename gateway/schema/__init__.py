"""Tool schemas as cached validators whose every step is short. Nothing here touches the network.

`compile_schema` picks the draft, resolves references and leaves a graph of `Node`s in 2020-12 terms.
jsonschema-rs judges a value in one call whenever that call is sure to be short. It holds the GIL, so
past that point `Judge` takes the same question apart into small steps. `Judge` also locates faults.
"""

from .compiled import CompiledSchema, compile_schema
from .errors import SchemaError, SchemaLimitError, TooCostlyError
from .judge import Fault

__all__ = ["CompiledSchema", "Fault", "SchemaError", "SchemaLimitError", "TooCostlyError", "compile_schema"]
