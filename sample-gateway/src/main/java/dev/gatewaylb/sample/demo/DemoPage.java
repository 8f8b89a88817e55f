package dev.gatewaylb.sample.demo;

import dev.gatewaylb.sample.demo.DemoTraffic.Score;
import java.util.List;
import org.springframework.context.annotation.Profile;
import org.springframework.core.io.ClassPathResource;
import org.springframework.core.io.Resource;
import org.springframework.http.MediaType;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

/** The visitor's page: buttons for {@link DemoControls}, the scores, and the library's own status page below them. */
@RestController
@Profile("demo")
final class DemoPage {

    private final DemoTraffic traffic;

    DemoPage(DemoTraffic traffic) {
        this.traffic = traffic;
    }

    @GetMapping(
            path = {"/", "/demo", "/demo/"},
            produces = MediaType.TEXT_HTML_VALUE)
    Resource page() {
        return new ClassPathResource("demo.html", DemoPage.class);
    }

    /** Starts the traffic, or keeps it going. */
    @PostMapping("/demo/traffic")
    List<Score> scores() {
        return traffic.watch();
    }
}
