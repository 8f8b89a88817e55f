package servlet;

import java.util.List;
import java.util.Map;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.context.annotation.ImportCandidates;

/** Gateway Server WebMVC, when it runs on the class path of integration/webmvc. */
@EnableAutoConfiguration
public final class ServletGateway {

    public static void main(String[] args) {
        // That class path has Spring Security, which would lock every route.
        List<String> security = ImportCandidates.load(AutoConfiguration.class, null).getCandidates().stream()
                .filter(name -> name.contains(".security."))
                .toList();
        SpringApplication application = new SpringApplication(ServletGateway.class);
        application.setDefaultProperties(Map.of("spring.autoconfigure.exclude", String.join(",", security)));
        application.run(args);
    }
}
