- id: a
  turns: [{'prompt': 'x'}]
  assertions:
  - {type: route, value: false}
