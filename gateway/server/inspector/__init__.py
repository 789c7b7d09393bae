"""The page at /_callgate/, which says why each response was allowed or refused.

The relay pays for one append to `History`. Everything else happens when the page asks: `routes` answers
it, `entries` describes an exchange, `evidence` reads arguments out of a recording, and `advice` says what
to do. The page is the plain files in `static`, and it sets all that it is sent as text.
"""

from gateway.server.inspector.routes import Inspector

__all__ = ["Inspector"]
