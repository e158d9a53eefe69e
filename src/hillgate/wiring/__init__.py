"""From settings to a job, for the command line, the Action and the Python API alike."""
