"""`hillgate draft`: a model proposes the missing cases, and those that guard something are kept."""
