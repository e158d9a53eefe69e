<?xml version="1.0" encoding="utf-8"?>
<testsuites name="hillgate" tests="5" failures="1" errors="1" time="0"><testsuite name="hillgate" tests="5" failures="1" errors="1" time="0" skipped="1">
<testcase name="card" classname="hillgate" time="0"><error type="agent error" message="The agent reported an error: The database is locked.">The agent reported an error: The database is locked.</error></testcase>
<testcase name="cash" classname="hillgate" time="0" />
<testcase name="voucher" classname="hillgate" time="0" />
<testcase name="fraud" classname="hillgate" time="0"><failure type="failure, critical" message="contains: does not contain &quot;police&quot;&#10;expected: police&#10;actual: Refunds take 14 days.">contains: does not contain "police"
expected: police
actual: Refunds take 14 days.

passed 0 of 3 tries</failure></testcase>
<testcase name="idle" classname="hillgate" time="0"><skipped type="skipped" message="watched: it has no checks" /></testcase>
</testsuite></testsuites>
