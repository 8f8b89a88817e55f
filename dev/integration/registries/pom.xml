<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.gatewaylb</groupId>
    <artifactId>gateway-lb-ring-parent</artifactId>
    <version>0.3.0</version>
    <relativePath>../../../pom.xml</relativePath>
  </parent>

  <artifactId>registries</artifactId>
  <name>registries</name>
  <description>Tests against a real Eureka, ZooKeeper, Consul and Kubernetes API server, and with the real Nacos client.</description>

  <properties>
    <boot.version>${boot4.version}</boot.version>
    <cloud.version>${cloud4.version}</cloud.version>
    <alibaba.version>${alibaba4.version}</alibaba.version>
    <!-- Each class mostly waits for its own registry. -->
    <forkCount>2</forkCount>
  </properties>

  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>org.junit</groupId>
        <artifactId>junit-bom</artifactId>
        <version>${junit.version}</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
      <dependency>
        <groupId>org.springframework.boot</groupId>
        <artifactId>spring-boot-dependencies</artifactId>
        <version>${boot.version}</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
      <dependency>
        <groupId>org.springframework.cloud</groupId>
        <artifactId>spring-cloud-dependencies</artifactId>
        <version>${cloud.version}</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>

  <dependencies>
    <dependency>
      <groupId>dev.gatewaylb</groupId>
      <artifactId>gateway-lb-ring</artifactId>
      <version>${project.version}</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>dev.gatewaylb</groupId>
      <artifactId>test-support</artifactId>
      <version>${project.version}</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.springframework.cloud</groupId>
      <artifactId>spring-cloud-starter-gateway-server-webflux</artifactId>
      <scope>test</scope>
    </dependency>

    <!-- The clients, as an application would add them. Each test switches on its own. -->
    <dependency>
      <groupId>org.springframework.cloud</groupId>
      <artifactId>spring-cloud-starter-netflix-eureka-client</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.springframework.cloud</groupId>
      <artifactId>spring-cloud-starter-zookeeper-discovery</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.springframework.cloud</groupId>
      <artifactId>spring-cloud-starter-consul-discovery</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.springframework.cloud</groupId>
      <artifactId>spring-cloud-starter-kubernetes-fabric8-all</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.springframework.cloud</groupId>
      <artifactId>spring-cloud-kubernetes-client-discovery</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>com.alibaba.cloud</groupId>
      <artifactId>spring-cloud-starter-alibaba-nacos-discovery</artifactId>
      <version>${alibaba.version}</version>
      <scope>test</scope>
    </dependency>

    <!-- The two servers that are written in Java. -->
    <dependency>
      <groupId>org.springframework.cloud</groupId>
      <artifactId>spring-cloud-starter-netflix-eureka-server</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.apache.curator</groupId>
      <artifactId>curator-test</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <!-- Nothing here may reach the developer's own DNS, proxy, cluster or Consul. -->
          <argLine>@{argLine} "-Djdk.net.hosts.file=${project.basedir}/src/test/resources/hosts"</argLine>
          <excludedEnvironmentVariables>KUBERNETES_SERVICE_HOST,CONSUL_TOKEN,HTTP_PROXY,HTTPS_PROXY,ALL_PROXY,http_proxy,https_proxy,all_proxy</excludedEnvironmentVariables>
          <systemPropertyVariables>
            <kubernetes.disable.autoConfig>true</kubernetes.disable.autoConfig>
          </systemPropertyVariables>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-jar-plugin</artifactId>
        <configuration>
          <skipIfEmpty>true</skipIfEmpty>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-install-plugin</artifactId>
        <configuration>
          <skip>true</skip>
        </configuration>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <!-- -Dboot3 runs the same tests with the older line's clients. -->
    <profile>
      <id>boot3</id>
      <activation>
        <property>
          <name>boot3</name>
        </property>
      </activation>
      <properties>
        <boot.version>${boot3.version}</boot.version>
        <cloud.version>${cloud3.version}</cloud.version>
        <alibaba.version>${alibaba3.version}</alibaba.version>
      </properties>
    </profile>
  </profiles>
</project>
