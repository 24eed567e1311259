<?xml version="1.0" encoding="UTF-8"?>
<Catch2TestRun name="fib_bench" rng-seed="2213105274" xml-format-version="3" catch2-version="3.16.0">
  <TestCase name="Fibonacci" filename="c.cpp" line="6">
    <BenchmarkResults name="small" samples="5" resamples="100" iterations="11" clockResolution="110.562" estimatedDuration="605825">
      <!-- All values in nano seconds -->
      <mean value="502.673" lowerBound="455.855" upperBound="625.564" ci="0.95"/>
      <standardDeviation value="90.6241" lowerBound="34.0133" upperBound="115.084" ci="0.95"/>
      <outliers variance="0.384617" lowMild="0" lowSevere="0" highMild="1" highSevere="0"/>
    </BenchmarkResults>
    <BenchmarkResults name="a name that is far too long to fit in the first column of the table, and so takes four lines or more of it, 20" samples="5" resamples="100" iterations="1" clockResolution="110.562" estimatedDuration="1.58728e+06">
      <!-- All values in nano seconds -->
      <mean value="63860.6" lowerBound="57674.8" upperBound="75649.2" ci="0.95"/>
      <standardDeviation value="11423.2" lowerBound="617.685" upperBound="14408.2" ci="0.95"/>
      <outliers variance="0.384374" lowMild="0" lowSevere="0" highMild="0" highSevere="1"/>
    </BenchmarkResults>
    <Section name="deep" filename="c.cpp" line="7">
      <BenchmarkResults name="size 100" samples="5" resamples="100" iterations="3" clockResolution="110.562" estimatedDuration="724425">
        <!-- All values in nano seconds -->
        <mean value="534.867" lowerBound="485.4" upperBound="623.6" ci="0.95"/>
        <standardDeviation value="67.9348" lowerBound="14.8602" upperBound="90.0767" ci="0.95"/>
        <outliers variance="0.369006" lowMild="0" lowSevere="0" highMild="1" highSevere="0"/>
      </BenchmarkResults>
      <OverallResults successes="0" failures="0" expectedFailures="0" skipped="false"/>
    </Section>
    <OverallResult success="true" skips="0"/>
  </TestCase>
  <TestCase name="Tables" filename="c.cpp" line="8">
    <BenchmarkResults name="small" samples="5" resamples="100" iterations="2981" clockResolution="110.562" estimatedDuration="551485">
      <!-- All values in nano seconds -->
      <mean value="48.1604" lowerBound="46.3174" upperBound="53.0458" ci="0.95"/>
      <standardDeviation value="3.21824" lowerBound="0.291848" upperBound="4.47663" ci="0.95"/>
      <outliers variance="0.172007" lowMild="1" lowSevere="0" highMild="0" highSevere="1"/>
    </BenchmarkResults>
    <BenchmarkResults name="throws">
      <failed message="no table"/>
    </BenchmarkResults>
    <Exception filename="c.cpp" line="8">
      no table
    </Exception>
    <OverallResult success="false" skips="0"/>
  </TestCase>
  <OverallResults successes="0" failures="1" expectedFailures="0" skips="0"/>
  <OverallResultsCases successes="1" failures="1" expectedFailures="0" skips="0"/>
</Catch2TestRun>
