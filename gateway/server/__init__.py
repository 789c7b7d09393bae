"""The I/O shell around the guard.

`app` admits a request and finds its route. An `Exchange` then makes one `Attempt`, or several with retries:
each reads an `Answer` from a `Transport`, feeds its guard, and writes to the `Client`. When the body has
ended, `settling` runs validators and the recorder, and only then is a batch released.
"""

from gateway.server.app import Gateway
from gateway.server.lifecycle import run_until_signalled, serving

__all__ = ["Gateway", "run_until_signalled", "serving"]
