<assemblies>
  <assembly name="C:\ci\Shop.dll" run-date="2026-03-01" run-time="14:30:00">
    <errors>
      <error type="fixture-cleanup" name="Shop.Basket"><failure><message>it would not close</message></failure></error>
    </errors>
    <collection>
      <test name="Shop.Cart.Adds" type="Shop.Cart" method="Adds" time="0.25" result="Pass" />
      <test name="Shop.Cart.Totals(n: 2)" type="Shop.Cart" method="Totals" result="Fail">
        <failure exception-type="Xunit.Sdk.EqualException"><message>1 is not 2</message></failure>
      </test>
      <test name="Shop.Cart.Ships" type="Shop.Cart" method="Ships" result="Skip"><reason>no carrier</reason></test>
    </collection>
  </assembly>
</assemblies>
