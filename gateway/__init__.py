"""callgate: a proxy that releases tool calls only when the whole batch is valid."""
