"""Coverage-guided fuzzing of the framers, the dialects and the JSON parser.

An input is three parts: a line of options, a line of JSON (a request or a schema), and a body. Only
`engine` needs atheris, so the tests run the same checks on the seeds and on every input that once failed.
"""
