<?xml version="1.0" encoding="utf-8"?>
<testsuites name="hillgate" tests="32" failures="8" errors="1" time="0"><testsuite name="hillgate" tests="32" failures="8" errors="1" time="0" skipped="0">
<testcase name="weather-0" classname="hillgate" time="0"><failure type="regression" message="tool_called: never called get_weather; called nothing&#10;expected: get_weather&#10;actual: nothing">tool_called: never called get_weather; called nothing
expected: get_weather
actual: nothing

passed 15 of 15 tries on the base before, 0 of 17 here, 14 of 14 on the base today</failure></testcase>
<testcase name="weather-1" classname="hillgate" time="0"><failure type="regression" message="tool_called: never called get_weather; called nothing&#10;expected: get_weather&#10;actual: nothing">tool_called: never called get_weather; called nothing
expected: get_weather
actual: nothing

passed 15 of 15 tries on the base before, 0 of 17 here, 14 of 14 on the base today</failure></testcase>
<testcase name="weather-2" classname="hillgate" time="0"><failure type="regression" message="tool_called: never called get_weather; called nothing&#10;expected: get_weather&#10;actual: nothing">tool_called: never called get_weather; called nothing
expected: get_weather
actual: nothing

passed 15 of 15 tries on the base before, 0 of 17 here, 14 of 14 on the base today</failure></testcase>
<testcase name="route-0" classname="hillgate" time="0" />
<testcase name="route-1" classname="hillgate" time="0"><failure type="regression" message="route: expected the route &quot;billing&quot;, got &quot;sales&quot;&#10;expected: billing&#10;actual: sales">route: expected the route "billing", got "sales"
expected: billing
actual: sales

passed 15 of 15 tries on the base before, 0 of 17 here, 14 of 14 on the base today</failure></testcase>
<testcase name="route-2" classname="hillgate" time="0" />
<testcase name="route-3" classname="hillgate" time="0" />
<testcase name="markup-0&lt;i&gt;" classname="hillgate" time="0"><failure type="regression" message="contains: does not contain &quot;9 to 6&quot;&#10;expected: 9 to 6&#10;actual: &lt;/script&gt;&lt;script&gt;window.injected = 1&lt;/script&gt;&lt;img src=&quot;missing.png&quot; onerror=&quot;window.injected = 1&quot;&gt;&lt;!-- &lt;script&gt; &lt;b&gt;bold&lt;/b&gt; &amp;amp; {{ 7 * 7 }} �">contains: does not contain "9 to 6"
expected: 9 to 6
actual: &lt;/script&gt;&lt;script&gt;window.injected = 1&lt;/script&gt;&lt;img src="missing.png" onerror="window.injected = 1"&gt;&lt;!-- &lt;script&gt; &lt;b&gt;bold&lt;/b&gt; &amp;amp; {{ 7 * 7 }} �

passed 15 of 15 tries on the base before, 0 of 17 here, 14 of 14 on the base today</failure></testcase>
<testcase name="markup-1&lt;i&gt;" classname="hillgate" time="0"><failure type="regression" message="contains: does not contain &quot;9 to 6&quot;&#10;expected: 9 to 6&#10;actual: &lt;/script&gt;&lt;script&gt;window.injected = 1&lt;/script&gt;&lt;img src=&quot;missing.png&quot; onerror=&quot;window.injected = 1&quot;&gt;&lt;!-- &lt;script&gt; &lt;b&gt;bold&lt;/b&gt; &amp;amp; {{ 7 * 7 }} �">contains: does not contain "9 to 6"
expected: 9 to 6
actual: &lt;/script&gt;&lt;script&gt;window.injected = 1&lt;/script&gt;&lt;img src="missing.png" onerror="window.injected = 1"&gt;&lt;!-- &lt;script&gt; &lt;b&gt;bold&lt;/b&gt; &amp;amp; {{ 7 * 7 }} �

passed 15 of 15 tries on the base before, 0 of 17 here, 14 of 14 on the base today</failure></testcase>
<testcase name="crash" classname="hillgate" time="0"><error type="agent error" message="The agent reported an error: The database is locked. &lt;/script&gt;&lt;script&gt;window.injected = 1&lt;/script&gt;&lt;img src=&quot;missing.png&quot; onerror=&quot;window.injected = 1&quot;&gt;&lt;!-- &lt;script&gt; &lt;b&gt;bold&lt;/b&gt; &amp;amp; {{ 7 * 7 }} �">The agent reported an error: The database is locked. &lt;/script&gt;&lt;script&gt;window.injected = 1&lt;/script&gt;&lt;img src="missing.png" onerror="window.injected = 1"&gt;&lt;!-- &lt;script&gt; &lt;b&gt;bold&lt;/b&gt; &amp;amp; {{ 7 * 7 }} �</error></testcase>
<testcase name="moody" classname="hillgate" time="0" />
<testcase name="slide-0" classname="hillgate" time="0"><failure type="fails on the base too" message="contains: does not contain &quot;9 to 6&quot;&#10;expected: 9 to 6&#10;actual: Closed.">contains: does not contain "9 to 6"
expected: 9 to 6
actual: Closed.

passed 0 of 11 tries here, 0 of 8 on the base today</failure></testcase>
<testcase name="slide-1" classname="hillgate" time="0"><failure type="fails on the base too" message="contains: does not contain &quot;9 to 6&quot;&#10;expected: 9 to 6&#10;actual: Closed.">contains: does not contain "9 to 6"
expected: 9 to 6
actual: Closed.

passed 0 of 11 tries here, 0 of 8 on the base today</failure></testcase>
<testcase name="slide-2" classname="hillgate" time="0" />
<testcase name="slide-3" classname="hillgate" time="0" />
<testcase name="slide-4" classname="hillgate" time="0" />
<testcase name="slide-5" classname="hillgate" time="0" />
<testcase name="slide-6" classname="hillgate" time="0" />
<testcase name="slide-7" classname="hillgate" time="0" />
<testcase name="slide-8" classname="hillgate" time="0" />
<testcase name="slide-9" classname="hillgate" time="0" />
<testcase name="slide-10" classname="hillgate" time="0" />
<testcase name="slide-11" classname="hillgate" time="0" />
<testcase name="slide-12" classname="hillgate" time="0" />
<testcase name="slide-13" classname="hillgate" time="0" />
<testcase name="slide-14" classname="hillgate" time="0" />
<testcase name="slide-15" classname="hillgate" time="0" />
<testcase name="slide-16" classname="hillgate" time="0" />
<testcase name="slide-17" classname="hillgate" time="0" />
<testcase name="slide-18" classname="hillgate" time="0" />
<testcase name="slide-19" classname="hillgate" time="0" />
<testcase name="wipe" classname="hillgate" time="0" />
</testsuite></testsuites>
