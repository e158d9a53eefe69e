"""The GitHub Action: it wires the pipeline to a workflow job."""
