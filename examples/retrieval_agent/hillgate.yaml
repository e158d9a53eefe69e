dataset: cases.yaml
agent-function: agent.py:answer
# With a judge, also check that each answer keeps to what was found:
#   hillgate run --metrics faithfulness --judge-url URL --judge-model NAME
