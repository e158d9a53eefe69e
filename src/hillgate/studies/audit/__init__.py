"""`hillgate audit`: mutation testing for prompts and tools."""
