"""`callgate demo`: a scripted model's replies, fetched over HTTP directly and through the real gateway."""
