"""`hillgate models`: what another model would cost, and which cases it would lose."""
