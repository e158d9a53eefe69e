<?xml version="1.0" encoding="utf-8"?>
<testsuites name="hillgate" tests="6" failures="2" errors="0" time="0"><testsuite name="hillgate" tests="6" failures="2" errors="0" time="0" skipped="0">
<testcase name="card" classname="hillgate" time="0" />
<testcase name="cash" classname="hillgate" time="0" />
<testcase name="voucher" classname="hillgate" time="0"><failure type="fails here and on the base" message="contains: does not contain &quot;right&quot;&#10;expected: right&#10;actual: It depends.">contains: does not contain "right"
expected: right
actual: It depends.

passed 20 of 20 tries on the base before, 0 of 11 here, 0 of 8 on the base today</failure></testcase>
<testcase name="gift" classname="hillgate" time="0"><failure type="fails here and on the base" message="contains: does not contain &quot;right&quot;&#10;expected: right&#10;actual: Perhaps.">contains: does not contain "right"
expected: right
actual: Perhaps.

passed 20 of 20 tries on the base before, 0 of 11 here, 0 of 8 on the base today</failure></testcase>
<testcase name="store" classname="hillgate" time="0" />
<testcase name="online" classname="hillgate" time="0" />
</testsuite></testsuites>
