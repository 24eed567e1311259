<?xml version="1.0" encoding="UTF-8"?>
<Site BuildName="Linux-unknown"
	BuildStamp="20261225-0926-Experimental"
	Name="runner"
	Generator="ctest-3.25.1"
	CompilerName=""
	CompilerVersion=""
	OSName="Linux"
	Hostname="runner"
	OSPlatform="x86_64"
	Is64Bits="1"
	>
	<Testing>
		<StartDateTime>Dec 25 09:26 UTC</StartDateTime>
		<StartTestTime>1798190789</StartTestTime>
		<TestList>
			<Test>./adds</Test>
			<Test>./totals</Test>
			<Test>./ships</Test>
		</TestList>
		<Test Status="passed">
			<Name>adds</Name>
			<Path>.</Path>
			<FullName>./adds</FullName>
			<FullCommandLine>sh "-c" "true"</FullCommandLine>
			<Results>
				<NamedMeasurement type="numeric/double" name="Execution Time">
					<Value>0.00463482</Value>
				</NamedMeasurement>
				<NamedMeasurement type="numeric/double" name="Processors">
					<Value>1</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Completion Status">
					<Value>Completed</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Command Line">
					<Value>sh "-c" "true"</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Environment">
					<Value>#CTEST_RESOURCE_GROUP_COUNT=</Value>
				</NamedMeasurement>
				<Measurement>
					<Value></Value>
				</Measurement>
			</Results>
		</Test>
		<Test Status="failed">
			<Name>totals</Name>
			<Path>.</Path>
			<FullName>./totals</FullName>
			<FullCommandLine>sh "-c" "echo 1 is not 2; exit 1"</FullCommandLine>
			<Results>
				<NamedMeasurement type="text/string" name="Exit Code">
					<Value>Failed</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Exit Value">
					<Value>1</Value>
				</NamedMeasurement>
				<NamedMeasurement type="numeric/double" name="Execution Time">
					<Value>0.00392922</Value>
				</NamedMeasurement>
				<NamedMeasurement type="numeric/double" name="Processors">
					<Value>1</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Completion Status">
					<Value>Completed</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Command Line">
					<Value>sh "-c" "echo 1 is not 2; exit 1"</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Environment">
					<Value>#CTEST_RESOURCE_GROUP_COUNT=</Value>
				</NamedMeasurement>
				<Measurement>
					<Value>1 is not 2
</Value>
				</Measurement>
			</Results>
		</Test>
		<Test Status="notrun">
			<Name>ships</Name>
			<Path>.</Path>
			<FullName>./ships</FullName>
			<FullCommandLine></FullCommandLine>
			<Results>
				<NamedMeasurement type="numeric/double" name="Processors">
					<Value>1</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Completion Status">
					<Value>Disabled</Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Command Line">
					<Value></Value>
				</NamedMeasurement>
				<NamedMeasurement type="text/string" name="Environment">
					<Value></Value>
				</NamedMeasurement>
				<Measurement>
					<Value>Disabled</Value>
				</Measurement>
			</Results>
		</Test>
		<EndDateTime>Dec 25 09:26 UTC</EndDateTime>
		<EndTestTime>1798190789</EndTestTime>
		<ElapsedMinutes>0</ElapsedMinutes>
	</Testing>
</Site>
