package dev.gatewaylb.ring.internal.actuate;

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
 * Hides the cookie's secrets in {@code /actuator/env}, whatever {@code show-values} says. It goes by value as well as by
 * name, because a secret also stands in the variable that a placeholder names, and in the command line.
 */
public final class SecretMask implements SanitizingFunction, Ordered {

    private static final String SECRETS = "gateway.ring.cookie.secrets";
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
        return letters(text).contains(letters(SECRETS));
    }

    private static String letters(String text) {
        return NOT_A_LETTER.matcher(text.toLowerCase(Locale.ROOT)).replaceAll("");
    }

    private boolean holdsSecret(String value) {
        return value.length() >= TELLING
                && (namesSecrets(value)
                        || Binder.get(environment)
                                .bind(SECRETS, Bindable.listOf(String.class))
                                .orElse(List.of())
                                .stream()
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
