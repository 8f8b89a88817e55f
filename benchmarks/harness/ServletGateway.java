package servlet;

import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;

/** Gateway Server WebMVC, when it runs on the class path of integration/webmvc. */
@EnableAutoConfiguration
public final class ServletGateway {

    public static void main(String[] args) {
        SpringApplication.run(ServletGateway.class, args);
    }
}
