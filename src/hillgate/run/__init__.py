"""From settings to a finished run: variants, the sampler, replay and output files."""
