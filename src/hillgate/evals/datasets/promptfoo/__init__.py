"""The parts of promptfoo's files: assertions, table cells, prompts and references to files."""
