<?xml version="1.0" encoding="utf-8"?>
<testsuites name="hillgate" tests="3" failures="0" errors="0" time="0"><testsuite name="hillgate" tests="3" failures="0" errors="0" time="0" skipped="0">
<testcase name="Oslo" classname="hillgate" time="0" />
<testcase name="Lima" classname="hillgate" time="0" />
<testcase name="hello" classname="hillgate" time="0" />
</testsuite></testsuites>
