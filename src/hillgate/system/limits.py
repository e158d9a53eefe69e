"""Bounds on what users and agents can make hillgate hold. docs/limits.md lists them."""

MIB = 1024 * 1024

DATASET_BYTES = 256 * MIB
RESULTS_BYTES = 1024 * MIB
# Room for two results files of the largest size, which a scheduled run's baseline holds.
ARCHIVE_BYTES = 2 * RESULTS_BYTES
NESTING_DEPTH = 64
YAML_ALIAS_NODES = 1_000_000
ANSWER_BYTES = 4 * MIB
HTTP_REPLY_BYTES = 16 * MIB
RELAYED_REQUEST_BYTES = 512 * MIB
STDERR_BYTES = 16 * 1024
STORED_TEXT_CHARS = 20_000
REGEX_SECONDS = 1.0
