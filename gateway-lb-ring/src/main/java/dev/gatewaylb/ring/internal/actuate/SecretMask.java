package dev.gatewaylb.ring.internal.actuate;

import dev.gatewaylb.ring.internal.config.Secrets;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import org.springframework.boot.actuate.endpoint.SanitizableData;
import org.springframework.boot.actuate.endpoint.SanitizingFunction;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.core.Ordered;
import org.springframework.core.env.Environment;

/**
 * Hides the secrets in {@code /actuator/env}, whatever {@code show-values} says. It goes by value as well as by
 * name, because a secret also stands in the variable that a placeholder names, and in the command line.
 */
public final class SecretMask implements SanitizingFunction, Ordered {

    private static final Pattern NOT_A_LETTER = Pattern.compile("[^a-z]");

    /** Enough to know a secret by, with or without its padding. */
    private static final int TELLING = 16;

    private final Environment environment;

    public SecretMask(Environment environment) {
        this.environment = environment;
    }

    @Override
    public SanitizableData apply(SanitizableData data) {
        String value = String.valueOf(data.getValue());
        return namesSecrets(String.valueOf(data.getKey())) || holdsSecret(value) ? data.withSanitizedValue() : data;
    }

    private static boolean namesSecrets(String text) {
        return Secrets.NAMES.stream().map(SecretMask::letters).anyMatch(letters(text)::contains);
    }

    private static String letters(String text) {
        return NOT_A_LETTER.matcher(text.toLowerCase(Locale.ROOT)).replaceAll("");
    }

    private boolean holdsSecret(String value) {
        return value.length() >= TELLING
                && (namesSecrets(value)
                        || Secrets.NAMES.stream()
                                .flatMap(
                                        name -> Binder.get(environment)
                                                .bind(name, Bindable.listOf(String.class))
                                                .orElse(List.of())
                                                .stream())
                                .map(String::strip)
                                .filter(secret -> secret.length() >= TELLING)
                                .anyMatch(secret -> value.contains(secret.substring(0, TELLING))));
    }

    /** The first function that changes a value has the last word on it. */
    @Override
    public int getOrder() {
        return HIGHEST_PRECEDENCE;
    }
}
