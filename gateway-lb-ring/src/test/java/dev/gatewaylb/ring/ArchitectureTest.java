package dev.gatewaylb.ring;

import static com.tngtech.archunit.base.DescribedPredicate.not;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

class ArchitectureTest {

    static final String ROOT = "dev.gatewaylb.ring";
    static final String INTERNAL = ROOT + ".internal.";
    static final JavaClasses LIBRARY = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages(ROOT);

    /** Each package under {@code internal}, and the ones there that it may use. */
    static final Map<String, String> ARROWS = Map.ofEntries(
            Map.entry("placement", ""),
            Map.entry("store", ""),
            Map.entry("store.redis", "store"),
            Map.entry("store.peers", "store"),
            Map.entry("http", ""),
            Map.entry("cluster", "placement"),
            Map.entry("config", "cluster store.redis store.peers"),
            Map.entry("affinity", "config cluster http store"),
            Map.entry("route", "affinity config cluster http store store.redis store.peers"),
            Map.entry("discovery", "route affinity cluster store store.peers"),
            Map.entry("request", "discovery route affinity cluster http"),
            Map.entry("stack.webflux", "request discovery route affinity cluster http store"),
            Map.entry("stack.webmvc", "request route affinity cluster http"),
            Map.entry("stack.client", "request discovery route affinity config cluster http"),
            Map.entry("actuate", "request discovery route affinity config cluster http placement store"));

    /** They describe the settings records to Boot, and need not be there at run time. */
    static final DescribedPredicate<JavaClass> BINDING_ANNOTATIONS =
            resideInAnyPackage("org.springframework.boot.context.properties..").and(JavaClass.Predicates.ANNOTATIONS);

    @Test
    void packagesDependOneWay() {
        for (JavaClass type : LIBRARY.that(resideInAnyPackage(INTERNAL + "*.."))) {
            String from = part(type);
            Set<String> used = type.getDirectDependenciesFromSelf().stream()
                    .map(dependency -> dependency.getTargetClass().getBaseComponentType())
                    .filter(target -> target.getPackageName().startsWith(INTERNAL))
                    .map(ArchitectureTest::part)
                    .filter(target -> !target.equals(from))
                    .collect(Collectors.toSet());
            assertThat(used)
                    .as(type.getName())
                    .isSubsetOf(ARROWS.getOrDefault(from, "").split(" ", -1));
        }
    }

    static String part(JavaClass type) {
        return type.getPackageName().substring(INTERNAL.length());
    }

    @Test
    void theRingNeedsOnlyTheJdkAndItsHash() {
        classes()
                .that()
                .resideInAnyPackage("..hash..", "..placement..")
                .should()
                .onlyDependOnClassesThat(
                        resideInAnyPackage("java..", "com.dynatrace.hash4j..", "org.jspecify..", ROOT + ".."))
                .check(LIBRARY);
    }

    @Test
    void theDecisionKnowsNeitherSpringNorHttp() {
        noClasses()
                .that()
                .resideInAnyPackage("..pin..", "..store", "..cluster..")
                .should()
                .dependOnClassesThat(resideInAnyPackage(
                                "org.springframework..", "reactor..", "io.netty..", "java.net..", "jakarta..")
                        .and(not(BINDING_ANNOTATIONS)))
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
                        .filter(type -> !type.getPackageName().matches(".*\\.(internal|autoconfigure).*"))
                        .map(JavaClass::getName))
                .containsExactlyInAnyOrderElementsOf(documented);
    }

    @Test
    void timeComesFromTheOneClock() {
        noClasses()
                .that()
                .doNotHaveSimpleName("RingClock")
                .should()
                .callMethod(System.class, "nanoTime")
                .orShould()
                .callMethod(System.class, "currentTimeMillis")
                .orShould()
                .callMethod(Instant.class, "now")
                .check(LIBRARY);
    }
}
