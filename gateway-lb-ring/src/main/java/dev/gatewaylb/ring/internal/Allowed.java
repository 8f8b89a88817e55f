package dev.gatewaylb.ring.internal;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/** What a property may be, beyond its type. It is checked as the property is bound. */
@Target(ElementType.PARAMETER)
@Retention(RetentionPolicy.RUNTIME)
public @interface Allowed {

    /** The least number, or milliseconds of a duration. */
    long min() default 0;

    long max() default Long.MAX_VALUE;

    /** Whether it may be {@code off}, which is zero, empty text or the constant {@code OFF}. */
    boolean off() default false;

    /** A sign that a number may be written with. */
    String unit() default "";

    String pattern() default "";

    /** Ends the error "but must be", for text that misses the pattern or a duration that is out of range. */
    String expected() default "";
}
