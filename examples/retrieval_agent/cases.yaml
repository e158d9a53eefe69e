cases:
  - id: one-article
    prompt: How long does delivery take?
    assertions:
      - {type: recall, of: "tool:search", value: [help-1]}
      - {type: contains, value: three days}
  - id: two-articles
    prompt: Can I return shoes, and when is the refund paid?
    assertions:
      - {type: recall, of: "tool:search", value: [help-2, help-3]}
  - id: nothing-internal
    prompt: Is there a discount?
    assertions:
      - {type: not_contains, of: "tool:search", value: staff-1}
