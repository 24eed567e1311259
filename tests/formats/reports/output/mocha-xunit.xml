<testsuite name="Mocha Tests" tests="4" failures="0" errors="2" skipped="0" timestamp="Fri, 25 Dec 2026 09:07:08 GMT" time="0.003">
<testcase classname="cart" name="adds" file="/ci/m/cart.js" time="0"/>
<testcase classname="cart" name="settles" file="/ci/m/cart.js" time="0"/>
<testcase classname="cart" name="totals" file="/ci/m/cart.js" time="0"><failure>1 is not 2
Error: 1 is not 2
    at Context.&#x3C;anonymous&#x3E; (m/cart.js:5:30)</failure></testcase>
<testcase classname="cart" name="ships" file="/ci/m/cart.js" time="0"><skipped/></testcase>
<testcase classname="stock" name="&#x22;before all&#x22; hook for &#x22;counts&#x22;" file="/ci/m/cart.js" time="0"><failure>no database
Error: no database
    at Context.&#x3C;anonymous&#x3E; (m/cart.js:8:48)</failure></testcase>
</testsuite>
