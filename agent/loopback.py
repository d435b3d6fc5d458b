"""The names by which a server on this machine is reached."""

LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1")
