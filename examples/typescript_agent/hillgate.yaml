dataset: cases.yaml
command: node --import tsx agent.ts
# Results will hold the system prompt and the model's replies.
replay: true
# Dollars for a million tokens. Use your provider's present prices.
prices:
  gpt-4.1-mini: {input: 0.4, output: 1.6}
