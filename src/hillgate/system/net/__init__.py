"""The HTTP client, and the calls to models that hillgate makes itself."""
