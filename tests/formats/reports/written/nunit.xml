<?xml version="1.0" encoding="utf-8"?>
<test-run start-time="2026-03-01 14:30:00Z">
  <test-suite type="Assembly" name="Shop.dll" result="Failed" site="Child">
    <test-suite type="TestFixture" fullname="Shop.Cart" result="Failed" site="TearDown">
      <failure><message>the basket would not close</message></failure>
      <test-case fullname="Shop.Cart.Adds" classname="Shop.Cart" result="Passed" duration="0,25">
        <properties><property name="Retry" value="3" /></properties>
      </test-case>
      <test-case fullname="Shop.Cart.Totals(2)" classname="Shop.Cart" result="Failed" label="Error">
        <failure><message>1 is not 2</message><stack-trace>at Shop.Cart.Totals()</stack-trace></failure>
      </test-case>
      <test-case fullname="Shop.Cart.Ships" classname="Shop.Cart" result="Inconclusive" />
    </test-suite>
  </test-suite>
</test-run>
