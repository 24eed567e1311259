<?xml version="1.0" encoding="UTF-8" ?>
<testsuites name="vitest tests" tests="4" failures="1" errors="0" time="0.006565578">
    <testsuite name="v/cart.test.mjs" timestamp="2026-12-25T09:07:06.223Z" hostname="runner" tests="4" failures="1" errors="0" skipped="1" time="0.006565578">
        <testcase classname="v/cart.test.mjs" name="cart &gt; adds" time="0.001047051">
        </testcase>
        <testcase classname="v/cart.test.mjs" name="cart &gt; settles" time="0.003040302">
        </testcase>
        <testcase classname="v/cart.test.mjs" name="cart &gt; totals" time="0.001080361">
            <failure message="1 is not 2" type="Error">
Error: 1 is not 2
 ❯ v/cart.test.mjs:6:32
            </failure>
            <failure message="1 is not 2" type="Error">
Error: 1 is not 2
 ❯ v/cart.test.mjs:6:32
            </failure>
            <failure message="1 is not 2" type="Error">
Error: 1 is not 2
 ❯ v/cart.test.mjs:6:32
            </failure>
        </testcase>
        <testcase classname="v/cart.test.mjs" name="cart &gt; ships" time="0">
            <skipped/>
        </testcase>
    </testsuite>
</testsuites>
