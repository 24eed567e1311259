<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="Linux-unknown"
	tests="3"
	failures="1"
	disabled="1"
	skipped="0"
	hostname="runner"
	time="0"
	timestamp="2026-12-25T09:26:29"
	>
	<testcase name="adds" classname="adds" time="0.00463482" status="run">
		<system-out></system-out>
	</testcase>
	<testcase name="totals" classname="totals" time="0.00392922" status="fail">
		<failure message=""/>
		<system-out>1 is not 2
</system-out>
	</testcase>
	<testcase name="ships" classname="ships" time="0" status="disabled">
		<system-out>Disabled</system-out>
	</testcase>
</testsuite>
