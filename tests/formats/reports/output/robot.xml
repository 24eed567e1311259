<?xml version="1.0" encoding="UTF-8"?>
<robot generator="Robot 7.5.1 (Python 3.11.7 on linux)" generated="2026-12-29T04:59:14.867201" rpa="false" schemaversion="5">
<suite id="s1" name="shop">
<suite id="s1-s1" name="Cart" source="/ci/shop/cart.robot">
<test id="s1-s1-t1" name="adds" line="2">
<kw name="No Operation" owner="BuiltIn">
<doc>Does absolutely nothing.</doc>
<status status="PASS" start="2026-12-29T04:59:14.975426" elapsed="0.000519"/>
</kw>
<status status="PASS" start="2026-12-29T04:59:14.968583" elapsed="0.007585"/>
</test>
<test id="s1-s1-t2" name="settles" line="4">
<kw name="Should Be True" owner="BuiltIn">
<msg time="2026-12-29T04:59:14.977537" level="FAIL">1 is not 2</msg>
<arg>${OK}</arg>
<arg>1 is not 2</arg>
<doc>Fails if the given condition is not true.</doc>
<status status="FAIL" start="2026-12-29T04:59:14.976804" elapsed="0.000959">1 is not 2</status>
</kw>
<status status="FAIL" start="2026-12-29T04:59:14.976352" elapsed="0.001641">1 is not 2</status>
</test>
<test id="s1-s1-t3" name="totals" line="6">
<kw name="Fail" owner="BuiltIn">
<msg time="2026-12-29T04:59:14.983107" level="FAIL">1 is not 2</msg>
<arg>1 is not 2</arg>
<doc>Fails the test or task with the given message and optionally alters its tags.</doc>
<status status="FAIL" start="2026-12-29T04:59:14.978528" elapsed="0.004749">1 is not 2</status>
</kw>
<status status="FAIL" start="2026-12-29T04:59:14.978155" elapsed="0.005380">1 is not 2</status>
</test>
<test id="s1-s1-t4" name="ships" line="8">
<kw name="Skip" owner="BuiltIn">
<msg time="2026-12-29T04:59:14.984556" level="SKIP">no courier</msg>
<arg>no courier</arg>
<doc>Stops the current test or task and sets its status to SKIP.</doc>
<status status="SKIP" start="2026-12-29T04:59:14.984072" elapsed="0.000584">no courier</status>
</kw>
<status status="SKIP" start="2026-12-29T04:59:14.983702" elapsed="0.001132">no courier</status>
</test>
<status status="FAIL" start="2026-12-29T04:59:14.967012" elapsed="0.018221"/>
</suite>
<suite id="s1-s2" name="Stock" source="/ci/shop/stock.robot">
<test id="s1-s2-t1" name="counts" line="5">
<kw name="No Operation" owner="BuiltIn">
<doc>Does absolutely nothing.</doc>
<status status="PASS" start="2026-12-29T04:59:14.990870" elapsed="0.004583"/>
</kw>
<status status="PASS" start="2026-12-29T04:59:14.986924" elapsed="0.008726"/>
</test>
<kw name="Fail" owner="BuiltIn" type="TEARDOWN">
<msg time="2026-12-29T04:59:14.996579" level="FAIL">the shelf fell</msg>
<arg>the shelf fell</arg>
<doc>Fails the test or task with the given message and optionally alters its tags.</doc>
<status status="FAIL" start="2026-12-29T04:59:14.996077" elapsed="0.000614">the shelf fell</status>
</kw>
<status status="FAIL" start="2026-12-29T04:59:14.985559" elapsed="0.011265">Suite teardown failed:
the shelf fell</status>
</suite>
<status status="FAIL" start="2026-12-29T04:59:14.868839" elapsed="0.128455"/>
</suite>
<statistics>
<total>
<stat pass="1" fail="3" skip="1">All Tests</stat>
</total>
<tag>
</tag>
<suite>
<stat name="shop" id="s1" pass="1" fail="3" skip="1">shop</stat>
<stat name="Cart" id="s1-s1" pass="1" fail="2" skip="1">shop.Cart</stat>
<stat name="Stock" id="s1-s2" pass="0" fail="1" skip="0">shop.Stock</stat>
</suite>
</statistics>
<errors>
</errors>
</robot>
