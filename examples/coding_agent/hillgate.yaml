dataset: cases.yaml
agent-function: agent.py:work
