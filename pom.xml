<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <groupId>dev.gatewaylb</groupId>
  <artifactId>gateway-lb-ring-parent</artifactId>
  <version>0.3.0</version>
  <packaging>pom</packaging>

  <modules>
    <module>dev/test-support</module>
    <module>gateway-lb-ring</module>
    <module>dev/integration/webmvc</module>
    <module>dev/pin-store-contract</module>
    <module>sample-gateway</module>
    <module>dev/integration/jdbc</module>
    <module>dev/integration/blockhound</module>
    <module>dev/benchmarks</module>
  </modules>

  <properties>
    <maven.compiler.release>17</maven.compiler.release>
    <maven.compiler.parameters>true</maven.compiler.parameters>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <project.build.outputTimestamp>2026-12-25T00:00:00Z</project.build.outputTimestamp>

    <!-- The library compiles on the older Spring line and runs on both. Each module imports its own BOMs. -->
    <boot3.version>3.5.16</boot3.version>
    <cloud3.version>2025.0.0</cloud3.version>
    <boot4.version>4.2.0</boot4.version>
    <cloud4.version>2026.0.0</cloud4.version>
    <!-- The newest patch of each line: Gateway 4.3.5 and 5.1.0. They run on the same Boot as the first. -->
    <cloud3.newest.version>2025.0.3</cloud3.newest.version>
    <cloud4.newest.version>2026.0.0</cloud4.newest.version>

    <!-- The releases of Boot between those two, and their Spring Cloud. Only the outside application runs on them. -->
    <boot.between.versions>4.0.10 4.1.3</boot.between.versions>
    <cloud.between.version>2025.1.5</cloud.between.version>

    <alibaba3.version>2025.0.0.0</alibaba3.version>
    <alibaba4.version>2025.1.0.0</alibaba4.version>
    <hash4j.version>0.31.0</hash4j.version>
    <!-- Peers refuse another minor version of JGroups, so a new one cannot run beside the last release. -->
    <jgroups.version>5.5.7.Final</jgroups.version>
    <jspecify.version>1.0.0</jspecify.version>
    <junit.version>5.14.5</junit.version>
    <wiremock.version>3.13.2</wiremock.version>

    <!-- Tests with this tag run only in the profile full. -->
    <excludedGroups>fleet</excludedGroups>

    <!-- Tests start many short-lived gateways, where the optimising compiler costs more than it saves. -->
    <argLine>-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=160m -XX:MetaspaceSize=256m -XX:+UseSerialGC -Xmx1g -XX:+IgnoreUnrecognizedVMOptions -XX:+UseTransparentHugePages</argLine>
  </properties>

  <build>
    <pluginManagement>
      <plugins>
        <plugin>
          <artifactId>maven-compiler-plugin</artifactId>
          <version>3.16.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-resources-plugin</artifactId>
          <version>3.5.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-surefire-plugin</artifactId>
          <version>3.6.1</version>
          <configuration>
            <failIfNoSpecifiedTests>false</failIfNoSpecifiedTests>
            <runOrder>alphabetical</runOrder>
            <redirectTestOutputToFile>true</redirectTestOutputToFile>
          </configuration>
        </plugin>
        <plugin>
          <artifactId>maven-jar-plugin</artifactId>
          <version>3.5.1</version>
        </plugin>
        <plugin>
          <artifactId>maven-install-plugin</artifactId>
          <version>3.2.0</version>
        </plugin>
        <plugin>
          <groupId>com.diffplug.spotless</groupId>
          <artifactId>spotless-maven-plugin</artifactId>
          <version>3.11.0</version>
          <configuration>
            <java>
              <palantirJavaFormat>
                <version>2.103.0</version>
              </palantirJavaFormat>
            </java>
          </configuration>
        </plugin>
      </plugins>
    </pluginManagement>
  </build>

  <profiles>
    <!-- Adds the tests that need a whole registry, or a fleet of gateways or servers. -->
    <profile>
      <id>full</id>
      <modules>
        <module>dev/integration/registries</module>
        <module>dev/integration/backends</module>
        <module>dev/integration/hops</module>
      </modules>
      <properties>
        <excludedGroups/>
      </properties>
    </profile>
    <!-- Formatter and Error Prone on all code; -Xlint and NullAway on the source alone. -->
    <profile>
      <id>lint</id>
      <activation>
        <property>
          <name>lint</name>
        </property>
      </activation>
      <build>
        <plugins>
          <plugin>
            <groupId>com.diffplug.spotless</groupId>
            <artifactId>spotless-maven-plugin</artifactId>
            <executions>
              <execution>
                <phase>validate</phase>
                <goals>
                  <goal>check</goal>
                </goals>
              </execution>
            </executions>
          </plugin>
          <plugin>
            <artifactId>maven-compiler-plugin</artifactId>
            <configuration>
              <compilerArgs>
                <arg>-Werror</arg>
                <arg>-XDcompilePolicy=simple</arg>
                <arg>--should-stop=ifError=FLOW</arg>
              </compilerArgs>
              <annotationProcessorPaths combine.children="append">
                <path>
                  <groupId>com.google.errorprone</groupId>
                  <artifactId>error_prone_core</artifactId>
                  <!-- The last release that runs on Java 17. -->
                  <version>2.42.0</version>
                </path>
                <path>
                  <groupId>com.uber.nullaway</groupId>
                  <artifactId>nullaway</artifactId>
                  <version>0.12.10</version>
                </path>
              </annotationProcessorPaths>
            </configuration>
            <executions>
              <execution>
                <id>default-compile</id>
                <configuration>
                  <compilerArgs combine.children="append">
                    <!-- Those two report on other people's jars and annotations. -->
                    <arg>-Xlint:all,-processing,-classfile</arg>
                    <arg>-Xplugin:ErrorProne -XepExcludedPaths:.*/generated-sources/.* -Xep:NullAway:ERROR -XepOpt:NullAway:AnnotatedPackages=dev.gatewaylb</arg>
                  </compilerArgs>
                </configuration>
              </execution>
              <execution>
                <id>default-testCompile</id>
                <configuration>
                  <compilerArgs combine.children="append">
                    <arg>-Xplugin:ErrorProne -Xep:NullAway:OFF -XepOpt:NullAway:AnnotatedPackages=dev.gatewaylb</arg>
                  </compilerArgs>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
