<testsuites id="" name="" tests="5" failures="0" skipped="1" errors="1" time="5.0705849609375">
<testsuite name="cart.spec.js" timestamp="2026-12-25T09:07:20.069Z" hostname="desktop" tests="2" failures="0" skipped="0" time="0.005" errors="0">
<testcase name="cart › adds" classname="cart.spec.js" time="0.002">
</testcase>
<testcase name="cart › settles" classname="cart.spec.js" time="0.003">
<system-out>
<![CDATA[
[[ATTACHMENT|blobs/resources/14bf41ec5828704e46158d6209ae76870021a965.md]]
]]>
</system-out>
</testcase>
</testsuite>
<testsuite name="cart.spec.js" timestamp="2026-12-25T09:07:20.069Z" hostname="desktop" tests="3" failures="0" skipped="1" time="0.017" errors="1">
<testcase name="cart › totals" classname="cart.spec.js" time="0.015">
<system-out>
<![CDATA[
[[ATTACHMENT|blobs/resources/e0dd173d938870b0ad0b65d6bd97147c3de397ac.md]]

[[ATTACHMENT|blobs/resources/13654733f0adcca27edd150259a7554b1f8c34d6.md]]

[[ATTACHMENT|blobs/resources/7667330978d74a82e316f776498591ce502afed2.md]]
]]>
</system-out>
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

    Error Context: ../out/blobs/resources/e0dd173d938870b0ad0b65d6bd97147c3de397ac.md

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

    Error Context: ../out/blobs/resources/13654733f0adcca27edd150259a7554b1f8c34d6.md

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

    Error Context: ../out/blobs/resources/7667330978d74a82e316f776498591ce502afed2.md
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
<testcase name="cart › refunds" classname="cart.spec.js" time="0.002">
<properties>
<property name="fail" value="">
</property>
</properties>
<system-out>
<![CDATA[
[[ATTACHMENT|blobs/resources/e4cd3819ecdea402ed4fe573a1a7fb62ebc9b010.md]]
]]>
</system-out>
</testcase>
</testsuite>
</testsuites>