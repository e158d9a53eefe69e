cases:
  - id: looks-it-up
    prompt: What is the weather in Oslo?
    assertions:
      - {type: tool_called, value: get_weather}
      - {type: icontains, value: snow}
  - id: small-talk
    prompt: Hello!
    assertions:
      - {type: tool_not_called, value: get_weather}
