package dev.gatewaylb.ring;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

class ArchitectureTest {

    static final String ROOT = "dev.gatewaylb.ring";
    static final JavaClasses LIBRARY = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages(ROOT);

    /** Each package, and the ones that it may use. */
    static final Map<String, String> ARROWS = Map.ofEntries(
            Map.entry("hash", ""),
            Map.entry("pin", ""),
            Map.entry("redis", "pin"),
            Map.entry("balancer", "hash pin"),
            Map.entry("discovery", "balancer"),
            Map.entry("routing", "discovery balancer pin"),
            Map.entry("gateway", "routing discovery balancer pin"),
            Map.entry("webmvc", "routing balancer pin"),
            Map.entry("client", "routing balancer pin"),
            Map.entry("actuate", "routing discovery balancer hash pin"),
            Map.entry("autoconfigure", "gateway webmvc client actuate redis routing discovery balancer hash pin"));

    @Test
    void packagesDependOneWay() {
        for (JavaClass type : LIBRARY) {
            String from = part(type);
            Set<String> used = type.getDirectDependenciesFromSelf().stream()
                    .map(dependency -> dependency.getTargetClass().getBaseComponentType())
                    .filter(target -> target.getPackageName().startsWith(ROOT + '.'))
                    .map(ArchitectureTest::part)
                    .filter(target -> !target.equals(from))
                    .collect(Collectors.toSet());
            assertThat(used)
                    .as(type.getName())
                    .isSubsetOf(ARROWS.getOrDefault(from, "").split(" ", -1));
        }
    }

    static String part(JavaClass type) {
        return type.getPackageName().substring(ROOT.length()).replace(".", "");
    }

    @Test
    void theRingNeedsOnlyTheJdkAndItsHash() {
        classes()
                .that()
                .resideInAPackage("..hash..")
                .should()
                .onlyDependOnClassesThat(
                        resideInAnyPackage("java..", "com.dynatrace.hash4j..", "org.jspecify..", ROOT + ".."))
                .check(LIBRARY);
    }

    @Test
    void theDecisionKnowsNeitherSpringNorHttp() {
        noClasses()
                .that()
                .resideInAnyPackage("..pin..", "..balancer..")
                .should()
                .dependOnClassesThat(resideInAnyPackage(
                        "org.springframework..", "reactor..", "io.netty..", "java.net..", "jakarta.."))
                .check(LIBRARY);
    }

    @Test
    void thePublicTypesAreTheDocumentedOnes() throws IOException {
        String page = Files.readString(Path.of("../docs/java-api.md"));
        List<String> documented = Pattern.compile("(?m)^\\| `([\\w.]+)`")
                .matcher(page)
                .results()
                .map(row -> ROOT + '.' + row.group(1))
                .toList();

        assertThat(LIBRARY.stream()
                        .filter(type ->
                                type.isTopLevelClass() && type.getModifiers().contains(JavaModifier.PUBLIC))
                        .filter(type -> !type.isAnnotatedWith(Internal.class) && !type.isEquivalentTo(Internal.class))
                        .map(JavaClass::getName))
                .containsExactlyInAnyOrderElementsOf(documented);
    }
}
