package dev.gatewaylb.ring.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import dev.gatewaylb.ring.internal.actuate.EndpointHints;
import dev.gatewaylb.ring.internal.cluster.ServiceSettings;
import dev.gatewaylb.ring.internal.config.RingProperties;
import java.io.IOException;
import java.lang.reflect.RecordComponent;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.aot.hint.RuntimeHints;
import org.springframework.aot.hint.predicate.RuntimeHintsPredicates;
import org.springframework.boot.actuate.endpoint.OperationResponseBody;
import org.springframework.core.ResolvableType;
import org.springframework.http.HttpHeaders;
import org.springframework.util.ClassUtils;

/** Each test finds its subjects anew, so a new file, answer or setting without a hint fails here. */
class RuntimeHintsTest {

    private final RuntimeHints hints = new RuntimeHints();

    @BeforeEach
    void register() {
        new RingRuntimeHints().registerHints(hints, getClass().getClassLoader());
        new EndpointHints().registerHints(hints, getClass().getClassLoader());
    }

    @Test
    void everyResourceIsIncluded() throws IOException {
        Path root = Path.of("src/main/resources");
        try (Stream<Path> files = Files.walk(root.resolve("dev"))) {
            assertThat(files.filter(Files::isRegularFile)
                            .map(file -> root.relativize(file).toString()))
                    .isNotEmpty()
                    .allMatch(name ->
                            RuntimeHintsPredicates.resource().forResource(name).test(hints));
        }
    }

    @Test
    void everyFieldOfTheEndpointsAnswersCanBeRead() {
        List<Class<?>> answers = new ClassFileImporter()
                .withImportOption(new ImportOption.DoNotIncludeTests()).importPackagesOf(EndpointHints.class).stream()
                        .filter(type -> type.isAssignableTo(OperationResponseBody.class))
                        .<Class<?>>map(JavaClass::reflect)
                        .toList();

        assertThat(answers.stream()
                        .flatMap(RuntimeHintsTest::records)
                        .flatMap(type -> Stream.of(type.getRecordComponents()))
                        .map(RecordComponent::getAccessor))
                .isNotEmpty()
                .allMatch(accessor -> RuntimeHintsPredicates.reflection()
                        .onMethod(accessor)
                        .invoke()
                        .test(hints));
    }

    @Test
    void everySettingsRecordCanBeBound() {
        assertThat(Stream.of(
                                RingProperties.class,
                                RingProperties.Overrides.class,
                                RingProperties.Clients.class,
                                ServiceSettings.class)
                        .flatMap(RuntimeHintsTest::records))
                .allMatch(type -> Stream.of(type.getDeclaredConstructors())
                        .anyMatch(constructor -> RuntimeHintsPredicates.reflection()
                                .onConstructor(constructor)
                                .invoke()
                                .test(hints)));
    }

    @Test
    void headersCanBeRead() {
        assertThat(RuntimeHintsPredicates.reflection()
                        .onMethod(ClassUtils.getMethod(HttpHeaders.class, "get", Object.class))
                        .invoke())
                .accepts(hints);
    }

    /** The record, and those that it holds, also in lists and maps. */
    private static Stream<Class<?>> records(Class<?> type) {
        return Stream.concat(
                Stream.of(type),
                Stream.of(type.getRecordComponents())
                        .map(component -> ResolvableType.forType(component.getGenericType()))
                        .flatMap(held -> Stream.concat(Stream.of(held), Stream.of(held.getGenerics())))
                        .map(ResolvableType::toClass)
                        .filter(Class::isRecord)
                        .flatMap(RuntimeHintsTest::records));
    }
}
