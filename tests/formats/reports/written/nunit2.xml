<test-results name="Pester" date="2026-03-01" time="14:30:00">
  <test-suite type="TestFixture" name="Cart" result="Failure">
    <results>
      <test-case name="Cart.adds" executed="True" result="Success" success="True" time="0.25" />
      <test-case name="Cart.totals" executed="True" success="False"><failure><message>1 is not 2</message></failure></test-case>
      <test-case name="Cart.ships" executed="False" />
    </results>
  </test-suite>
</test-results>
