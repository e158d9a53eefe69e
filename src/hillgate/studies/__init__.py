"""Work that tries variants of an agent or a judge: blame, and the commands beside `run`."""
