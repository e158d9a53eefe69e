dataset: cases.json
protocol: jsonl
judge-model: scripted
metrics_to_run:
  - response_quality
# Made up, in dollars for a million tokens.
prices:
  large: {input: 2.5, output: 10}
  small: {input: 0.25, output: 1}
