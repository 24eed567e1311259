<?xml version="1.0" ?>
<e:events xmlns="https://schemas.opentest4j.org/reporting/core/0.1.0" xmlns:e="https://schemas.opentest4j.org/reporting/events/0.1.0" xmlns:java="https://schemas.opentest4j.org/reporting/java/0.1.0" xmlns:junit="https://schemas.junit.org/open-test-reporting">
<infrastructure><hostName>builder-3</hostName></infrastructure>
<e:started id="1" name="JUnit Jupiter" time="2026-03-01T14:30:00.100Z"><metadata><junit:type>CONTAINER</junit:type></metadata></e:started>
<e:started id="2" name="A cart" parentId="1" time="2026-03-01T14:30:00.100Z"><metadata><junit:type>CONTAINER</junit:type></metadata><sources><java:classSource className="shop.Cart"/></sources></e:started>
<e:started id="3" name="can add" parentId="2" time="2026-03-01T14:30:00.100Z"><metadata><junit:legacyReportingName>adds()</junit:legacyReportingName><junit:type>TEST</junit:type></metadata><sources><java:methodSource className="shop.Cart" methodName="adds"/></sources></e:started>
<e:finished id="3" time="2026-03-01T14:30:00.200Z"><result status="SUCCESSFUL"/></e:finished>
<e:started id="4" name="totals()" parentId="2" time="2026-03-01T14:30:00.200Z"><sources><java:methodSource className="shop.Cart" methodName="totals"/></sources></e:started>
<e:finished id="4" time="2026-03-01T14:30:00.300Z"><result status="FAILED"><java:throwable type="java.lang.AssertionError"><![CDATA[java.lang.AssertionError: 1 is not 2]]></java:throwable></result></e:finished>
<e:started id="5" name="ships()" parentId="2" time="2026-03-01T14:30:00.300Z"><sources><java:methodSource className="shop.Cart" methodName="ships"/></sources></e:started>
<e:finished id="5" time="2026-03-01T14:30:00.300Z"><result status="SKIPPED"><reason>no courier</reason></result></e:finished>
<e:finished id="2" time="2026-03-01T14:30:00.350Z"><result status="FAILED"><java:throwable type="java.lang.Error">java.lang.Error: the shelf fell</java:throwable></result></e:finished>
<e:finished id="1" time="2026-03-01T14:30:00.400Z"><result status="SUCCESSFUL"/></e:finished>
</e:events>
