<?xml version="1.0" encoding="utf-8"?>
<testsuites name="hillgate" tests="3" failures="1" errors="0" time="0"><testsuite name="hillgate" tests="3" failures="1" errors="0" time="0" skipped="0">
<testcase name="card" classname="hillgate" time="0" />
<testcase name="cash" classname="hillgate" time="0" />
<testcase name="gift" classname="hillgate" time="0"><failure type="failure in a new case" message="contains: does not contain &quot;never&quot;&#10;expected: never&#10;actual: Refunds take 14 days.">contains: does not contain "never"
expected: never
actual: Refunds take 14 days.</failure></testcase>
</testsuite></testsuites>
