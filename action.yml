# Written by scripts/generate.py from the options in src/hillgate. Edit those, and run it again.
name: hillgate
description: Catch AI-agent regressions in pull requests.
branding:
  icon: trending-up
  color: green
runs:
  using: docker
  image: Dockerfile
inputs:
  config:
    description: "A YAML or JSON file that holds options."
  dataset:
    description: "The cases: a file, a folder or a glob."
  prompt-template:
    description: "Builds each prompt from a table's columns: 'Say {{word}}', or a file that holds this. For a promptfoo config, also a prompt's number or label."
  case:
    description: "Run only this case. One on each line."
  tag:
    description: "Run only cases with one of these tags. One on each line."
  shard:
    description: "Run one stable share of the cases, such as 2/8."
  reference-check:
    description: "What a row with only a reference gets: exact_match (if unset), rubric or none."
  command:
    description: "The agent's command. No shell reads it."
  protocol:
    description: "text starts a process for each case; jsonl keeps workers alive. Default: text"
  agent-url:
    description: "The base URL of an agent behind HTTP."
  agent-api:
    description: "The API at agent-url: openai, adk, or http for any other JSON endpoint. Default: openai"
  agent-name:
    description: "The model or ADK app at agent-url."
  agent-header:
    description: "A header for agent-url, and the environment variable with its value. One on each line."
  timeout-seconds:
    description: "How long one answer or custom metric may take. Default: 30"
  concurrency:
    description: "How many cases run at once. Default: 4"
  retries:
    description: "Further attempts after an agent error, with growing pauses. Default: 2"
  sandboxed:
    description: "The tools are harmless, so also run the cases whose side_effect_risk is high. Default: false"
  agent-function:
    description: "The agent: a Python function from prompt to answer, or a framework's agent object."
  agent-python:
    description: "The Python that runs agent-function; python3 if unset."
  agent-body:
    description: "What agent-api http posts, with {{prompt}}, {{messages}} or {{session_id}} in it."
  agent-output:
    description: "Where the answer is in that reply, such as data.answer."
  agent-tool-calls:
    description: "Where the list of tool calls is in that reply."
  busy-timeout-seconds:
    description: "How long to wait for an agent's server that refuses every request as busy. Default: 120"
  capture:
    description: "Read tool calls, tokens and cost from the agent's model calls. Stores its system prompt. Default: false"
  replay:
    description: "Reuse the base's model replies for unchanged requests, and store them in a baseline. Default: false"
  replay-ignore:
    description: "Text, such as a date, that does not count when requests are compared. One on each line."
  prices:
    description: "A model's dollars for a million tokens. Add /READ/WRITE for its cache. One on each line."
  metrics:
    description: "A metric that scores every case, such as response_quality. One on each line."
  judge-url:
    description: "The judge's OpenAI-compatible base URL. Its key is read from HILLGATE_JUDGE_API_KEY."
  judge-model:
    description: "The judge's model."
  judge-timeout-seconds:
    description: "The deadline for all attempts at one verdict. Default: 120"
  embedding-url:
    description: "The base URL for embeddings; judge-url if unset."
  embedding-model:
    description: "The model behind min_semantic_similarity."
  metric-python:
    description: "The Python that runs custom metrics; python3 if unset."
  simulator-model:
    description: "The model at judge-url that plays simulated users; judge-model if unset."
  repeats:
    description: "How many times every case runs. Default: 1"
  min-passes:
    description: "How many of its repeats a case must pass; all if unset."
  max-reruns:
    description: "The most extra tries in a run, the control's and replay's included. If unset, it is 19 for each case, and at least 400. 0 turns them off."
  baseline:
    description: "A results file to compare with, or github:BRANCH for that branch's stored results."
  as-baseline:
    description: "This is a base run: add its tries to each case's history. Default: false"
  baseline-workflow:
    description: "The workflow whose results github:BRANCH means, if several store some."
  replay-max-age:
    description: "A push replays only cases that ran live within this many days. 0 keeps pushes live. Default: 7"
  max-errors:
    description: "The most cases that may end in an error. Default: 0"
  max-regressions:
    description: "The most cases that may regress. Default: 0"
  on-change:
    description: "What differences do: show, review or fail. If unset, review with a control, and show without."
  min-pass-rate:
    description: "The lowest pass rate, such as 0.9 or 90%, of all cases or of those with a tag. One on each line."
  max-route-fpr:
    description: "The highest false-positive rate of routing."
  min-route-recall:
    description: "The lowest recall of routing."
  min-score:
    description: "The worst mean that a scored metric may have. One on each line."
  max-score-drop:
    description: "The most points that a metric's mean may lose against the base. One on each line."
  max-token-increase:
    description: "The most that tokens may rise against the base, such as 25%."
  max-cost-increase:
    description: "The most that the cost may rise against the base, such as 25%."
  fail-on:
    description: "The verdict that gives exit status 1: fail, review or never. Default: fail"
  paths-ignore:
    description: "In the Action, a pull request that changes only such files passes without a run. One on each line."
  accepted:
    description: "The folder of the files that 'hillgate accept' writes; .hillgate/accepted if unset."
  trust-accepted:
    description: "Accepted findings pass, and ask for no review. It counts once the baseline has it too. Default: false"
  out:
    description: "The folder for results and reports. Default: hillgate-results"
  junit-out:
    description: "Another path for junit.xml."
  report-out:
    description: "Another path for report.md."
  redact:
    description: "Also hide text that matches this pattern. One on each line."
  confidential:
    description: "Keep prompts and answers out of the results and of every report. Default: false"
  mode:
    description: "run evaluates; merge joins this workflow run's shards; comment posts for a fork. Default: run"
  suite:
    description: "Keeps matrix jobs' comments, artifacts and baselines apart."
  setup:
    description: "Shell commands that install the agent's dependencies."
  working-directory:
    description: "Where the agent runs and other paths start, inside the workspace. Default: ."
  github-token:
    description: "Reads baselines and writes the comment."
    default: ${{ github.token }}
  comment:
    description: "Keep a comment on the pull request up to date. Default: true"
  retention-days:
    description: "How long reports and shards are kept. The baseline is kept as long as GitHub allows."
  control:
    description: "The base's code, to try failing cases on too: auto, a git ref, a folder, or off. Default: off"
  control-setup:
    description: "Shell commands that install the base's dependencies; in the Action, setup if unset."
  control-agent-url:
    description: "The base's server, for an agent behind HTTP."
  trust-control:
    description: "Vouch for the control, so that it may clear a case without proof that the model changed. Default: false"
  blame:
    description: "Find the lines that caused a regression. Needs a control, and capture or sandboxed. Default: false"
  max-calls:
    description: "Stop and fail at this many model calls. Without capture, a message to the agent is one."
  max-usd:
    description: "Stop and fail once the run has cost this much. Every call needs a known price."
outputs:
  verdict:
    description: "pass, review or fail; error if the step could give none. Empty in a shard."
  total:
    description: "The number of cases."
  passed:
    description: "The number of cases that passed."
  failed:
    description: "The number of cases that failed."
  errors:
    description: "The number of cases that ended in an error."
  regressions:
    description: "The number of cases that got worse than on the base."
  drifted:
    description: "The number of cases that fell, but that fail on the control too."
  differences:
    description: "The number of cases whose behaviour differs from the base's."
  pass-rate:
    description: "The pass rate, from 0 to 1. Empty if no case ran."
  results-path:
    description: "results.json, relative to the workspace."
  junit-path:
    description: "junit.xml, relative to the workspace."
  report-path:
    description: "report.md, relative to the workspace. This copy holds the agent's stderr."
