package dev.gatewaylb.testing;

import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.Set;
import org.springframework.beans.BeanWrapper;
import org.springframework.beans.BeanWrapperImpl;
import org.springframework.context.ApplicationContext;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/** A gateway's warning that one of its routes is set up so that it cannot be sticky. */
public record Diagnosis(String code, String route, String message) {

    private static final Set<String> CODES = Set.of(
            "key-issued-by-backend", "key-mostly-missing", "one-client-address", "route-shadowed", "weight-predicate");

    /** By reflection, because the library's tests depend on this module. */
    static List<Diagnosis> in(ApplicationContext context) {
        if (!context.containsBean("ringWarnings")) {
            return List.of();
        }
        Object warnings = context.getBean("ringWarnings");
        List<?> all = (List<?>) requireNonNull(
                ReflectionUtils.invokeMethod(ClassUtils.getMethod(warnings.getClass(), "list"), warnings));
        return all.stream()
                .map(BeanWrapperImpl::new)
                .map(each -> new Diagnosis(text(each, "code"), text(each, "route"), text(each, "message")))
                .filter(each -> CODES.contains(each.code()))
                .toList();
    }

    private static String text(BeanWrapper warning, String property) {
        return String.valueOf(warning.getPropertyValue(property));
    }
}
