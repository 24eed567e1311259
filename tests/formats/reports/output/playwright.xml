<testsuites id="" name="" tests="5" failures="0" skipped="1" errors="1" time="3.3722540000000003">
<testsuite name="cart.spec.js" timestamp="2026-12-25T09:07:09.512Z" hostname="desktop" tests="5" failures="0" skipped="1" time="0.017" errors="1">
<testcase name="cart › adds" classname="cart.spec.js" time="0.002">
</testcase>
<testcase name="cart › settles" classname="cart.spec.js" time="0.002">
<flakyError message="connection reset" type="Error" time="0.001">
<stackTrace>
<![CDATA[Error: connection reset
    at /ci/pw/cart.spec.js:4:61]]>
</stackTrace>
<system-out>
<![CDATA[
[[ATTACHMENT|../test-results/cart-cart-settles-desktop/error-context.md]]
]]>
</system-out>
</flakyError>
</testcase>
<testcase name="cart › totals" classname="cart.spec.js" time="0.002">
<system-out>
<![CDATA[
[[ATTACHMENT|../test-results/cart-cart-totals-desktop/error-context.md]]
]]>
</system-out>
<rerunError message="1 is not 2" type="Error" time="0.004">
<stackTrace>
<![CDATA[Error: 1 is not 2
    at /ci/pw/cart.spec.js:5:32]]>
</stackTrace>
<system-out>
<![CDATA[
[[ATTACHMENT|../test-results/cart-cart-totals-desktop-retry1/error-context.md]]
]]>
</system-out>
</rerunError>
<rerunError message="1 is not 2" type="Error" time="0.003">
<stackTrace>
<![CDATA[Error: 1 is not 2
    at /ci/pw/cart.spec.js:5:32]]>
</stackTrace>
<system-out>
<![CDATA[
[[ATTACHMENT|../test-results/cart-cart-totals-desktop-retry2/error-context.md]]
]]>
</system-out>
</rerunError>
<error message="1 is not 2" type="Error">
<![CDATA[  [desktop] › cart.spec.js:5:3 › cart › totals ─────────────────────────────────────────────────────

    Error: 1 is not 2

      3 |   test('adds', () => {});
      4 |   test('settles', ({}, info) => { if (info.retry < 1) throw new Error('connection reset'); });
    > 5 |   test('totals', () => { throw new Error('1 is not 2'); });
        |                                ^
      6 |   test.skip('ships', () => {});
      7 |   test.fail('refunds', () => { throw new Error('known'); });
      8 | });
        at /ci/pw/cart.spec.js:5:32

    Error Context: ../test-results/cart-cart-totals-desktop/error-context.md

    Retry #1 ───────────────────────────────────────────────────────────────────────────────────────

    Error: 1 is not 2

      3 |   test('adds', () => {});
      4 |   test('settles', ({}, info) => { if (info.retry < 1) throw new Error('connection reset'); });
    > 5 |   test('totals', () => { throw new Error('1 is not 2'); });
        |                                ^
      6 |   test.skip('ships', () => {});
      7 |   test.fail('refunds', () => { throw new Error('known'); });
      8 | });
        at /ci/pw/cart.spec.js:5:32

    Error Context: ../test-results/cart-cart-totals-desktop-retry1/error-context.md

    Retry #2 ───────────────────────────────────────────────────────────────────────────────────────

    Error: 1 is not 2

      3 |   test('adds', () => {});
      4 |   test('settles', ({}, info) => { if (info.retry < 1) throw new Error('connection reset'); });
    > 5 |   test('totals', () => { throw new Error('1 is not 2'); });
        |                                ^
      6 |   test.skip('ships', () => {});
      7 |   test.fail('refunds', () => { throw new Error('known'); });
      8 | });
        at /ci/pw/cart.spec.js:5:32

    Error Context: ../test-results/cart-cart-totals-desktop-retry2/error-context.md
]]>
</error>
</testcase>
<testcase name="cart › ships" classname="cart.spec.js">
<properties>
<property name="skip" value="">
</property>
</properties>
<skipped>
</skipped>
</testcase>
<testcase name="cart › refunds" classname="cart.spec.js" time="0.003">
<properties>
<property name="fail" value="">
</property>
</properties>
<system-out>
<![CDATA[
[[ATTACHMENT|../test-results/cart-cart-refunds-desktop/error-context.md]]
]]>
</system-out>
</testcase>
</testsuite>
</testsuites>