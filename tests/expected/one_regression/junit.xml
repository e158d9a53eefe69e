<?xml version="1.0" encoding="utf-8"?>
<testsuites name="hillgate" tests="3" failures="1" errors="0" time="0"><testsuite name="hillgate" tests="3" failures="1" errors="0" time="0" skipped="0">
<testcase name="card" classname="hillgate" time="0" />
<testcase name="cash" classname="hillgate" time="0"><failure type="regression" message="contains: does not contain &quot;14 days&quot;&#10;expected: 14 days&#10;actual: Refunds take 30 days.">contains: does not contain "14 days"
expected: 14 days
actual: Refunds take 30 days.

passed 5 of 5 tries on the base, 0 of 11 here</failure></testcase>
<testcase name="voucher" classname="hillgate" time="0" />
</testsuite></testsuites>
