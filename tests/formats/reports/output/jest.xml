<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="jest tests" tests="4" failures="1" errors="0" time="0.486">
  <testsuite name="cart" errors="0" failures="1" skipped="1" timestamp="2026-12-25T09:07:04" time="0.276" tests="4">
    <testcase classname="cart adds" name="cart adds" time="0.001">
    </testcase>
    <testcase classname="cart settles" name="cart settles" time="0">
    </testcase>
    <testcase classname="cart totals" name="cart totals" time="0">
      <failure>Error: 1 is not 2
    at Object.&lt;anonymous&gt; (/ci/j/cart.test.js:6:32)
    at new Promise (&lt;anonymous&gt;)</failure>
    </testcase>
    <testcase classname="cart ships" name="cart ships" time="0">
      <skipped/>
    </testcase>
  </testsuite>
</testsuites>