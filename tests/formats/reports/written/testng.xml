<testng-results>
  <suite name="all" started-at="2026-03-01T15:30:00 CET">
    <test name="unit">
      <class name="shop.Cart">
        <test-method name="open" is-config="true" status="PASS" />
        <test-method name="settles" status="PASS" duration-ms="250" />
        <test-method name="settles" status="SKIP" retried="true">
          <exception class="java.io.IOException"><message>connection reset</message></exception>
        </test-method>
        <test-method name="pays" status="SKIP" />
        <test-method name="pays" status="PASS" />
        <test-method name="totals" status="FAIL">
          <params><param index="0"><value> shop.Item@1a2b3c4d </value></param></params>
          <exception class="java.lang.AssertionError"><message>1 is not 2</message></exception>
        </test-method>
        <test-method name="totals" status="PASS">
          <params><param index="0"><value>shop.Item@5e6f7a8b</value></param></params>
        </test-method>
        <test-method name="ships" status="SKIP"><exception class="org.testng.SkipException" /></test-method>
        <test-method name="close" is-config="true" status="FAIL" />
      </class>
    </test>
  </suite>
</testng-results>
