<?xml version="1.0" encoding="utf-8"?>
<testsuites name="hillgate" tests="3" failures="2" errors="0" time="0"><testsuite name="hillgate" tests="3" failures="2" errors="0" time="0" skipped="0">
<testcase name="Oslo" classname="hillgate" time="0"><failure type="regression" message="contains: does not contain &quot;snowy&quot;&#10;expected: snowy&#10;actual: Forecast: unknown">contains: does not contain "snowy"
expected: snowy
actual: Forecast: unknown

passed 5 of 5 tries on the base, 0 of 11 here</failure></testcase>
<testcase name="Lima" classname="hillgate" time="0"><failure type="regression" message="contains: does not contain &quot;sunny&quot;&#10;expected: sunny&#10;actual: Forecast: unknown">contains: does not contain "sunny"
expected: sunny
actual: Forecast: unknown

passed 5 of 5 tries on the base, 0 of 11 here</failure></testcase>
<testcase name="hello" classname="hillgate" time="0" />
</testsuite></testsuites>
