<h:execution xmlns="https://schemas.opentest4j.org/reporting/core/0.1.0" xmlns:h="https://schemas.opentest4j.org/reporting/hierarchy/0.1.0">
  <h:root duration="PT1M1S" name="Cart" start="2026-03-01T14:30:00.100Z">
    <result status="FAILED"/>
    <h:child duration="PT1M0.25S" name="adds" start="2026-03-01T14:30:00.100Z"><result status="SUCCESSFUL"/></h:child>
    <h:child duration="PT0.1S" name="totals" start="2026-03-01T14:31:00.350Z"><result status="FAILED"><reason>1 is not 2</reason></result></h:child>
  </h:root>
</h:execution>
